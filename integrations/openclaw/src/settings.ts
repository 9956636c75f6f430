/** The plugin's configuration. OpenClaw checks it against the schema in openclaw.plugin.json. */
export interface Settings {
  url: string;
  token?: string;
  creds?: string;
  subjects?: string;
  policy?: string;
  enforce: boolean;
  texts: "digest" | "full";
  claimTimeoutMs?: number;
  stallText: string;
}

export function readSettings(configured: unknown): Settings {
  return {
    url: "nats://127.0.0.1:4222",
    enforce: false,
    texts: "digest",
    stallText: "This is taking longer than expected. I am still waiting for the model.",
    ...(configured as Partial<Settings> | undefined),
  };
}

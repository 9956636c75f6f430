/** What the plugin can do when it enforces. docs/openclaw.md describes each. */
export const ACTIONS = ["duplicates", "unmarked", "private", "status"] as const;
export type Action = (typeof ACTIONS)[number];

/** The plugin's configuration. OpenClaw checks it against the schema in openclaw.plugin.json. */
export interface Settings {
  url: string;
  token?: string;
  creds?: string;
  subjects?: string;
  policy?: string;
  enforce: boolean;
  actions: readonly Action[];
  chats?: string[];
  providers: string[];
  texts: "digest" | "full";
  claimTimeoutMs?: number;
  stallText: string;
}

export function readSettings(configured: unknown): Settings {
  const settings: Settings = {
    url: "nats://127.0.0.1:4222",
    enforce: false,
    actions: ACTIONS,
    providers: [],
    texts: "digest",
    stallText: "This is taking longer than expected. I am still working on it.",
    ...(configured as Partial<Settings> | undefined),
  };
  const chosen = settings.enforce && settings.chats?.length !== 0 ? settings.actions : [];
  // A run that goes on past an unmarked answer ends in a finalizer, whose post would be a second one.
  const needed = (action: Action) =>
    chosen.includes(action) || (action === "duplicates" && chosen.includes("unmarked"));
  return { ...settings, actions: ACTIONS.filter(needed) };
}

/** The actions in force in a session. A chosen chat is a whole session key, or any run of its parts. */
export function actionsIn({ actions, chats }: Settings, sessionKey: string, to = ""): readonly Action[] {
  const chosen = chats?.some((chat) => [sessionKey, to].some((name) => `:${name}:`.includes(`:${chat}:`))) ?? true;
  return chosen ? actions : [];
}

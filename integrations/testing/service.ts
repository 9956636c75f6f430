import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** The path of an executable that a test needs. */
export function required(variable: string): string {
  const path = process.env[variable];
  if (!path) throw new Error(`set ${variable}, as the scripts in .ci do`);
  return path;
}

/** Polls until `check` gives something truthy. The limit is only there to end a test that has failed. */
export async function eventually<T>(what: string, check: () => T, limitMs = 120_000): Promise<NonNullable<Awaited<T>>> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline;) {
    const result = await check();
    if (result) return result;
    await sleep(50);
  }
  throw new Error(`gave up waiting for ${what}`);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function terminate(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (!child || child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/** A test's own certificate is not checked. */
function ready(url: string): Promise<boolean> {
  return new Promise((resolve) => {
    const request = (url.startsWith("https") ? https : http).get(url, { rejectUnauthorized: false, agent: false });
    request.on("response", (response) => resolve(response.resume().statusCode === 200));
    request.on("error", () => resolve(false));
  });
}

/** A real `turnkeeper serve`, in a folder of its own, that can be stopped and started on the same ports. */
export class Service {
  readonly url: string;
  readonly #http: string;
  readonly #dir: string;
  #process: ChildProcess | undefined;

  private constructor(dir: string, nats: number, http: number) {
    this.#dir = dir;
    this.url = `nats://127.0.0.1:${nats}`;
    this.#http = `127.0.0.1:${http}`;
  }

  /** Prepares a service. It is not started. */
  static async create(): Promise<Service> {
    const dir = await mkdtemp(join(tmpdir(), "turnkeeper-"));
    return new Service(dir, await freePort(), await freePort());
  }

  /** Starts the service with a policy in TOML, and any further flags. */
  async start(policy = "", ...more: string[]): Promise<void> {
    await writeFile(join(this.#dir, "policy.toml"), policy);
    const flags = ["--http", this.#http, "--nats-listen", new URL(this.url).host, "--policy", "policy.toml"];
    const child = spawn(required("TURNKEEPER_BIN"), ["serve", "--log-level", "error", ...flags, ...more], {
      cwd: this.#dir,
      stdio: ["ignore", "ignore", "inherit"],
    });
    this.#process = child;
    await eventually("the service", async () => {
      if (child.exitCode !== null) throw new Error(`the service exited with ${child.exitCode}`);
      return ready(`${more.includes("--listen-cert") ? "https" : "http"}://${this.#http}/readyz`);
    });
  }

  /** Whether a turn's log, as JSON, holds a text. */
  async logged(session: string, turn: string, text: string): Promise<boolean> {
    const response = await fetch(`http://${this.#http}/v1/sessions/${session}/turns/${turn}/log`);
    return (await response.text()).includes(text);
  }

  /** Leaves the service's connections open and unanswered. */
  freeze(): void {
    this.#process?.kill("SIGSTOP");
  }

  kill(): Promise<void> {
    return terminate(this.#process, "SIGKILL");
  }

  async remove(): Promise<void> {
    await this.kill();
    await rm(this.#dir, { recursive: true });
  }
}

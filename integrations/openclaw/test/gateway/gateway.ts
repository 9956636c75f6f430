import { execFile, spawn, type ChildProcess } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { eventually, freePort, required, terminate } from "../../../testing/service.ts";
import type { Settings } from "../../src/settings.ts";
import { GUEST, type World } from "./world.ts";

/**
 * `main` and `room` run on the built-in harness. `room` has a provider of its own, and takes a message that does not
 * mention it as a room event.
 */
export type Agent = "main" | "room" | "codex";

interface Configuration {
  plugins: { allow: string[]; load?: { paths: string[] }; entries: Record<string, object> };
}

/** The real OpenClaw gateway, with a scratch home and every remote feature off. */
export class Gateway {
  /** What it has printed. */
  output = "";
  readonly home: string;
  readonly #world: World;
  #process: ChildProcess | undefined;

  private constructor(home: string, world: World) {
    this.home = home;
    this.#world = world;
  }

  /** Prepares a gateway that gives each of the chats to its agent. */
  static async create(world: World, agents: Map<number, Agent>): Promise<Gateway> {
    if (Object.values(networkInterfaces()).some((addresses) => addresses?.some((address) => !address.internal))) {
      throw new Error("run this in a network namespace with only loopback, as .ci/openclaw does");
    }
    const gateway = new Gateway(await mkdtemp(join(tmpdir(), "openclaw-")), world);
    await mkdir(gateway.workspace);
    await mkdir(join(gateway.home, "tmp"));
    // OpenClaw trusts the Codex harness only if it has a record of installing it.
    await cp(join(required("OPENCLAW_CODEX_STATE"), "state"), join(gateway.state, "state"), { recursive: true });
    await writeFile(gateway.#configFile, JSON.stringify(configuration(gateway, world.url, await freePort(), agents)));
    return gateway;
  }

  get workspace(): string {
    return join(this.home, "workspace");
  }

  get state(): string {
    return join(this.home, "state");
  }

  /** Runs OpenClaw's command line on this gateway's state. */
  async command(...args: string[]): Promise<string> {
    return (await promisify(execFile)(required("OPENCLAW_BIN"), args, { env: this.#env })).stdout;
  }

  /** Makes the plugin known by its folder, with no install. */
  async load(folder: string): Promise<void> {
    await this.configure(({ plugins }) => {
      plugins.allow.push("turnkeeper");
      plugins.load = { paths: [folder] };
    });
  }

  async enable(config: Partial<Settings>): Promise<void> {
    await this.configure(({ plugins }) => {
      plugins.entries.turnkeeper = { enabled: true, hooks: { allowConversationAccess: true }, config };
    });
  }

  async configure(change: (config: Configuration) => void): Promise<void> {
    const config = JSON.parse(await readFile(this.#configFile, "utf8")) as Configuration;
    change(config);
    await writeFile(this.#configFile, JSON.stringify(config));
  }

  /** Starts the gateway, and waits until it reads its chats. On a busy machine it can give up on its own start. */
  async start(tries = 3): Promise<void> {
    const polls = this.#world.polls;
    const child = spawn(required("OPENCLAW_BIN"), ["gateway", "run"], {
      env: this.#env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#process = child;
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (data: Buffer) => (this.output += data.toString()));
    await eventually("the gateway", () => child.exitCode !== null || this.#world.polls > polls + 1, 600_000);
    if (child.exitCode === null) return;
    if (tries === 1) throw new Error(`the gateway exited with ${child.exitCode}`);
    await this.start(tries - 1);
  }

  stop(): Promise<void> {
    return terminate(this.#process, "SIGTERM");
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.home, { recursive: true, maxRetries: 5 });
  }

  get #configFile(): string {
    return join(this.state, "openclaw.json");
  }

  get #env(): NodeJS.ProcessEnv {
    return {
      PATH: process.env.PATH,
      HOME: this.home,
      TMPDIR: join(this.home, "tmp"),
      NODE_COMPILE_CACHE: join(required("OPENCLAW_CODEX_STATE"), "../compiled"),
      OPENCLAW_STATE_DIR: this.state,
      OPENCLAW_OFFLINE: "1",
      OPENCLAW_NO_AUTO_UPDATE: "1",
      OPENCLAW_DISABLE_BONJOUR: "1",
      DO_NOT_TRACK: "1",
      OPENAI_API_KEY: "test-only",
      npm_config_offline: "true",
    };
  }
}

function configuration({ home, workspace }: Gateway, url: string, port: number, agents: Map<number, Agent>): object {
  const off = { enabled: false };
  const model = { id: "scripted", name: "scripted", input: ["text"], contextWindow: 200_000, maxTokens: 4096 };
  const provider = { baseUrl: `${url}/v1`, apiKey: "test-only", api: "openai-completions", models: [model] };
  const appServer = { mode: "yolo", args: ["app-server", "-c", `openai_base_url="${url}/v1"`, "--listen", "stdio://"] };
  return {
    gateway: { mode: "local", bind: "loopback", port, auth: { mode: "token", token: "test-only" }, controlUi: off },
    update: { checkOnStart: false, auto: off },
    telemetry: off,
    browser: off,
    discovery: { mdns: { mode: "off" } },
    logging: { file: join(home, "gateway.log") },
    models: {
      catalogRefresh: off,
      providers: { mock: provider, custom: provider },
    },
    agents: {
      defaults: {
        model: { primary: "mock/scripted" },
        models: { "mock/scripted": {}, "custom/scripted": {}, "openai/gpt-5.5": { agentRuntime: { id: "codex" } } },
        utilityModel: "",
        workspace,
        skipBootstrap: true,
        skills: [],
        heartbeat: { every: "0m" },
        maxConcurrent: 32,
        compaction: { mode: "default", keepRecentTokens: 1 },
      },
      entries: {
        main: { default: true },
        room: { model: { primary: "custom/scripted" }, groupChat: { unmentionedInbound: "room_event" } },
        codex: { model: { primary: "openai/gpt-5.5" } },
      },
    },
    bindings: [...agents].map(([id, agentId]) => ({
      agentId,
      match: { channel: "telegram", peer: { kind: id < 0 ? "group" : "direct", id: String(id) } },
    })),
    session: { dmScope: "per-channel-peer" },
    messages: { groupChat: { visibleReplies: "message_tool" } },
    surfaces: { telegram: { silentReply: { group: "allow" } } },
    commands: { native: false },
    channels: {
      telegram: {
        enabled: true,
        botToken: "123456:test-only",
        apiRoot: url,
        dmPolicy: "open",
        groupPolicy: "open",
        allowFrom: ["*"],
        groups: { "*": { requireMention: false, toolsBySender: { [`id:${GUEST}`]: { deny: ["exec"] } } } },
      },
    },
    plugins: {
      allow: ["telegram", "openai", "codex"],
      slots: { memory: "none" },
      entries: { codex: { enabled: true, config: { sessionCatalog: off, appServer } } },
    },
  };
}

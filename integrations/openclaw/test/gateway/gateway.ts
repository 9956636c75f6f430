import { execFile, spawn, type ChildProcess } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { eventually, freePort, required, terminate } from "../../../testing/service.ts";
import type { Settings } from "../../src/settings.ts";
import { GUEST, type World } from "./world.ts";

interface Configuration {
  plugins: { allow: string[]; entries?: Record<string, object> };
}

/** The real OpenClaw gateway, with a scratch home and every remote feature off. */
export class Gateway {
  /** What it has printed, for a test that fails. */
  output = "";
  readonly home: string;
  readonly #world: World;
  #process: ChildProcess | undefined;

  private constructor(home: string, world: World) {
    this.home = home;
    this.#world = world;
  }

  static async create(world: World): Promise<Gateway> {
    if (Object.values(networkInterfaces()).some((addresses) => addresses?.some((address) => !address.internal))) {
      throw new Error("run this in a network namespace with only loopback, as .ci/openclaw does");
    }
    const gateway = new Gateway(await mkdtemp(join(tmpdir(), "openclaw-")), world);
    await mkdir(gateway.workspace);
    await mkdir(gateway.state);
    await writeFile(gateway.#configFile, JSON.stringify(configuration(gateway, world.url, await freePort())));
    return gateway;
  }

  get workspace(): string {
    return join(this.home, "workspace");
  }

  get state(): string {
    return join(this.home, "state");
  }

  async install(tarball: string): Promise<void> {
    const command = ["plugins", "install", tarball, "--force", "--accept-capabilities"];
    await promisify(execFile)(required("OPENCLAW_BIN"), command, { env: this.#env });
  }

  /** Starts the gateway, with the plugin if there are settings for it, and waits until it reads its chats. */
  async start(settings?: Partial<Settings>): Promise<void> {
    const config = JSON.parse(await readFile(this.#configFile, "utf8")) as Configuration;
    if (settings) {
      const turnkeeper = { enabled: true, hooks: { allowConversationAccess: true }, config: settings };
      config.plugins.entries = { ...config.plugins.entries, turnkeeper };
    }
    await writeFile(this.#configFile, JSON.stringify(config));

    const polls = this.#world.polls;
    const child = spawn(required("OPENCLAW_BIN"), ["gateway", "run"], {
      env: this.#env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#process = child;
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (data: Buffer) => (this.output += data.toString()));
    const ready = () => {
      if (child.exitCode !== null) throw new Error(`the gateway exited:\n${this.output}`);
      return this.#world.polls > polls + 1;
    };
    await eventually("the gateway", ready, 300_000);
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
      OPENCLAW_STATE_DIR: this.state,
      OPENCLAW_OFFLINE: "1",
      OPENCLAW_NO_AUTO_UPDATE: "1",
      OPENCLAW_DISABLE_BONJOUR: "1",
      DO_NOT_TRACK: "1",
    };
  }
}

function configuration({ home, workspace }: Gateway, url: string, port: number): object {
  const off = { enabled: false };
  const model = { id: "scripted", name: "scripted", input: ["text"], contextWindow: 200_000, maxTokens: 4096 };
  return {
    gateway: { mode: "local", bind: "loopback", port, auth: { mode: "token", token: "test-only" }, controlUi: off },
    update: { checkOnStart: false, auto: off },
    telemetry: off,
    browser: off,
    cron: off,
    discovery: { mdns: { mode: "off" } },
    logging: { file: join(home, "gateway.log") },
    models: {
      mode: "replace",
      catalogRefresh: off,
      providers: { mock: { baseUrl: `${url}/v1`, apiKey: "test-only", api: "openai-completions", models: [model] } },
    },
    agents: {
      defaults: {
        model: { primary: "mock/scripted" },
        utilityModel: "",
        workspace,
        skipBootstrap: true,
        skills: [],
        heartbeat: { every: "24h" },
      },
    },
    tools: { allow: ["message", "read", "write", "exec"] },
    session: { dmScope: "per-channel-peer" },
    messages: { groupChat: { visibleReplies: "message_tool" } },
    commands: { native: false },
    channels: {
      telegram: {
        enabled: true,
        botToken: "123456:test-only",
        apiRoot: url,
        dmPolicy: "open",
        groupPolicy: "open",
        allowFrom: ["*"],
        groups: { "*": { requireMention: true, toolsBySender: { [`id:${GUEST}`]: { deny: ["exec"] } } } },
      },
    },
    plugins: { allow: ["telegram"], slots: { memory: "none" } },
  };
}

// A Telegram bot on any OpenAI-compatible endpoint. README.md says how to run it.

import { join } from "node:path";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Bot, fileStore } from "@turnkeeper/client";
import { aiSdkAgent } from "@turnkeeper/client/ai-sdk";
import { ToolLoopAgent } from "ai";
import { Bot as Telegram } from "grammy";

import { incoming, telegramChat } from "./chat.ts";
import { noteTools } from "./notes.ts";

const { env } = process;
const { TELEGRAM_BOT_TOKEN, OPENAI_API_KEY } = env;
if (!TELEGRAM_BOT_TOKEN || !OPENAI_API_KEY) {
  console.error("Set TELEGRAM_BOT_TOKEN (from @BotFather) and OPENAI_API_KEY.");
  process.exit(2);
}
const data = env.BOT_DATA ?? "data";
const [transcripts, notes] = [fileStore(join(data, "transcripts")), fileStore(join(data, "notes"))];
const allowed = env.TELEGRAM_USERS?.split(",").map((id) => id.trim());

const telegram = new Telegram(TELEGRAM_BOT_TOKEN, {
  client: { apiRoot: env.TELEGRAM_API_URL ?? "https://api.telegram.org", timeoutSeconds: 60 },
});
const provider = createOpenAICompatible({
  name: "openai",
  baseURL: env.OPENAI_BASE_URL ?? "https://api.openai.com/v1",
  apiKey: OPENAI_API_KEY,
  includeUsage: true,
});

const bot = new Bot({
  runtime: "telegram",
  nats: { servers: env.NATS_URL ?? "127.0.0.1:4222" },
  chat: telegramChat(telegram.api),
  // Telegram takes about 20 messages a minute in a group, and edits count.
  editEveryMs: 3000,
  // The agent is made for each run so that its tools see only that chat's notes.
  agent: (run) => {
    const agent = new ToolLoopAgent({
      model: provider(env.OPENAI_MODEL ?? "gpt-4.1-mini"),
      instructions: "You are a helpful assistant in a Telegram chat. Write plain text, without Markdown.",
      tools: noteTools(notes, run.message.session),
    });
    return aiSdkAgent(agent, { effects: { read_notes: "read" }, store: transcripts })(run);
  },
});

const users = telegram.filter(({ from }) => !allowed || allowed.includes(String(from?.id)));
users.on("message:text").command("stop", ({ message }) => bot.stop(incoming(message).session));
// Updates are handled one at a time, so waiting for the turn here would hold up /stop and every other chat.
users.on("message:text", ({ message }) => void bot.steer(incoming(message)).catch(logError));
telegram.catch(logError);

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void telegram.stop().catch(logError));
try {
  await telegram.start({ allowed_updates: ["message"], onStart: ({ username }) => console.log(`@${username} is up`) });
} catch (error) {
  logError(error);
  process.exitCode = 1;
}
await bot.close().catch(logError);

/** Prints only the message: the cause of a network error holds the URL, and so the token. */
function logError(error: unknown): void {
  console.error(error instanceof Error ? error.message : error);
}

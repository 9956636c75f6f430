import { NotSentError, type ChatApi, type Destination, type Incoming } from "@turnkeeper/client";
import { GrammyError, HttpError, type Api } from "grammy";
import type { Message } from "grammy/types";

/** Network errors that come before any of the request is written. */
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"];

/** Each topic of a forum is a session of its own. */
export function incoming(message: Message & { text: string }): Incoming {
  const topic = message.is_topic_message ? String(message.message_thread_id) : undefined;
  return {
    session: topic ? `${message.chat.id}/${topic}` : String(message.chat.id),
    id: String(message.message_id),
    text: message.text,
    address: topic,
    group: message.chat.type !== "private",
    optional: message.from?.is_bot,
  };
}

export function telegramChat(api: Api): ChatApi {
  const chatOf = ({ session }: Destination) => Number.parseInt(session);
  return {
    limit: 4096,
    async post(to, text) {
      const topic = to.address ? { message_thread_id: Number(to.address) } : {};
      return (await api.sendMessage(chatOf(to), text, topic).catch(rethrow)).message_id;
    },
    edit: (to, id, text) => api.editMessageText(chatOf(to), Number(id), text).catch(unless("message is not modified")),
    delete: (to, id) => api.deleteMessage(chatOf(to), Number(id)).catch(unless("message to delete not found")),
  };
}

/** Marks the errors that prove that nothing reached the chat. After a timeout or a 5xx, nobody knows. */
function rethrow(error: unknown): never {
  if (error instanceof GrammyError && error.error_code < 500) {
    throw new NotSentError(error, error.error_code === 429, error.parameters.retry_after);
  }
  if (error instanceof HttpError && NEVER_CONNECTED.includes((error.error as NodeJS.ErrnoException).code ?? "")) {
    throw new NotSentError(error, true);
  }
  throw error;
}

/** Telegram refuses a request whose work is done already, and says so only in words. */
function unless(done: string): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof GrammyError && error.description.includes(done))) rethrow(error);
  };
}

import {
  connect,
  RequestError,
  type Msg,
  type NatsConnection,
  type NodeConnectionOptions,
  type Subscription,
} from "@nats-io/transport-node";

import { asError, ClosedError, TurnkeeperError } from "./errors.ts";
import { connectionOptions } from "./servers.ts";
import { pause, shared, until } from "./wait.ts";
import { MAX_REQUEST_BYTES, type ErrorBody } from "./wire.ts";

export const SUBMIT_TIMEOUT_MS = 5000;
const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 1000;

/** Keeps a NATS connection up, and turns every way in which a request fails into a coded error. */
export class Link {
  readonly #onError: (error: Error) => void;
  readonly #closing = shared();
  #subscribers: ((connection: NatsConnection) => Subscription)[] = [];
  #subscriptions: Subscription[] = [];
  readonly #firstDial = Promise.withResolvers<undefined>();
  #connection: NatsConnection | undefined;
  /** Why there is no connection. It is unset while there is one, and during the first dial. */
  #fault: string | undefined;
  #epoch = shared();
  /** True from a failure to reach the service until its next answer. */
  #outageReported = false;

  constructor(options: NodeConnectionOptions, onError: (error: Error) => void) {
    this.#onError = onError;
    void this.#stayConnected(connectionOptions(options));
  }

  /** Fires when the connection next goes down or comes up, or the link closes. */
  get changed(): AbortSignal {
    return this.#epoch.signal;
  }

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get down(): boolean {
    return this.#fault !== undefined;
  }

  get maxRequest(): number {
    return Math.min(this.#connection?.info?.max_payload ?? MAX_REQUEST_BYTES, MAX_REQUEST_BYTES);
  }

  subscribe(subject: string, queue: string | undefined, receive: (message: Msg) => void): void {
    const subscribe = (connection: NatsConnection) =>
      connection.subscribe(subject, {
        ...(queue === undefined ? {} : { queue }),
        callback: (error, message) => (error ? this.#onError(error) : receive(message)),
      });
    this.#subscribers.push(subscribe);
    if (this.#connection) this.#subscriptions.push(subscribe(this.#connection));
  }

  /** Leaves any queue group, so that its messages go to other workers. */
  unsubscribe(): void {
    this.#subscribers = [];
    for (const subscription of this.#subscriptions.splice(0)) subscription.unsubscribe();
  }

  /** Sends a body once. A change of connection ends the wait, since the answer can no longer come. */
  async request<T>(subject: string, body: Uint8Array, timeout: number): Promise<T> {
    if (!this.#connection) await this.#firstDial.promise;
    this.closed.throwIfAborted();
    if (!this.#connection || this.down) throw new UnreachableError(`no connection to NATS: ${this.#fault ?? "closed"}`);
    if (body.length > this.maxRequest) {
      const message = `the request has ${body.length} bytes; the limit is ${this.maxRequest}`;
      throw new TurnkeeperError({ code: "too_large", message });
    }
    let reply: Msg;
    try {
      reply = await until(this.#connection.request(subject, body, { timeout }), this.changed);
    } catch (error) {
      this.closed.throwIfAborted();
      throw error instanceof RequestError && error.isNoResponders()
        ? new UnreachableError(`no Turnkeeper service listens on ${subject}`)
        : new UnreachableError(`no answer on ${subject}: ${asError(error).message}`);
    }
    const failure = reply.headers?.get("Nats-Service-Error");
    if (failure) throw refusal(reply, failure);
    return reply.json<T>();
  }

  /** Calls `attempt` until it succeeds, fails for good, or the signal fires. An outage is reported once. */
  async persist<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let ms = FIRST_PAUSE_MS; ; ms = Math.min(2 * ms, LONGEST_PAUSE_MS)) {
      signal?.throwIfAborted();
      const changed = this.changed;
      try {
        const result = await until(attempt(), signal);
        this.#outageReported = false;
        return result;
      } catch (error) {
        if (!(error instanceof TurnkeeperError && error.retryable)) throw error;
        if (error.code === "unavailable" && !this.#outageReported) {
          this.#outageReported = true;
          this.#onError(new Error(`${error.message}; trying again`, { cause: error }));
        }
      }
      await pause((ms * (1 + Math.random())) / 2, changed, signal);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new ClosedError());
    this.#epoch.abort(new ClosedError());
    this.#firstDial.resolve(undefined);
    await this.#connection?.close();
  }

  /** NATS reconnects by itself. This loop covers the first dial, and a connection closed for its credentials. */
  async #stayConnected(options: NodeConnectionOptions): Promise<void> {
    while (!this.closed.aborted) {
      try {
        const defaults = {
          reconnectTimeWait: 250,
          timeout: SUBMIT_TIMEOUT_MS,
          pingInterval: 10_000,
          noAsyncTraces: true,
        };
        await this.#use(await connect({ ...defaults, ...options, maxReconnectAttempts: -1 }));
      } catch (error) {
        this.#change(asError(error).message || "connection refused");
      }
      await pause(LONGEST_PAUSE_MS, this.closed);
    }
  }

  async #use(connection: NatsConnection): Promise<void> {
    if (this.closed.aborted) return connection.close();
    this.#connection = connection;
    this.#subscriptions = this.#subscribers.map((subscribe) => subscribe(connection));
    this.#change(undefined);
    for await (const status of connection.status()) {
      if (status.type === "disconnect") this.#change("the connection was lost");
      if (status.type === "reconnect") this.#change(undefined);
    }
    this.#connection = undefined;
    this.#change((await connection.closed())?.message ?? "closed");
  }

  #change(fault: string | undefined): void {
    this.#fault = fault;
    this.#firstDial.resolve(undefined);
    if (this.closed.aborted) return;
    const ended = this.#epoch;
    this.#epoch = shared();
    ended.abort(new Error(fault ?? "the connection was replaced"));
  }
}

/** A request that got no answer at all. An `unavailable` from the service itself may concern only one partition. */
export class UnreachableError extends TurnkeeperError {
  constructor(message: string) {
    super({ code: "unavailable", message });
  }
}

function refusal(reply: Msg, header: string): TurnkeeperError {
  try {
    return new TurnkeeperError(reply.json<ErrorBody>().error);
  } catch {
    return new TurnkeeperError({ code: "internal", message: header });
  }
}

import { SUBMIT_TIMEOUT_MS, type Link } from "./link.ts";
import type { Subjects } from "./subjects.ts";
import { until } from "./wait.ts";
import {
  MAX_PAGE,
  type Counts,
  type CountsQuery,
  type Decision,
  type Key,
  type LogRecord,
  type Paging,
  type PendingQuery,
  type Queries,
  type StreamPage,
  type StreamQuery,
  type Turn,
  type TurnsPage,
  type TurnsQuery,
} from "./wire.ts";

/** Longer than the service holds any query. */
const QUERY_TIMEOUT_MS = 35_000;
/** A service that dies holding one of `follow`'s queries is noticed after this and the submit timeout. */
const FOLLOW_WAIT_MS = 5000;

/** The queries. All but `follow` ask once: they throw `unavailable` rather than wait for the service. */
export class Reader {
  protected readonly link: Link;
  readonly subjects: Subjects;

  constructor(link: Link, subjects: Subjects) {
    this.link = link;
    this.subjects = subjects;
  }

  /** Resolves if the service answers now, and otherwise throws why not. */
  async ping(signal?: AbortSignal): Promise<void> {
    await until(this.turnsPage({ limit: 1 }), signal);
  }

  /** Returns one turn, with every event that has been answered. */
  get({ session, turn }: Key): Promise<Turn> {
    return this.#ask("turn", { session, turn });
  }

  /** Yields one turn's records in order. */
  async *log({ session, turn }: Key): AsyncGenerator<LogRecord> {
    for await (const page of this.#pages("log", { session, turn, limit: MAX_PAGE })) yield* page.records;
  }

  /** Returns one page of turns, newest first. */
  turnsPage(query: TurnsQuery = {}): Promise<TurnsPage> {
    return this.#ask("turns", query);
  }

  /** Yields every turn from the query's cursor on, newest first. The limit is the size of each page. */
  async *turns(query: TurnsQuery = {}): AsyncGenerator<Turn> {
    for await (const page of this.#pages("turns", query)) yield* page.turns;
  }

  /** Totals the turns that a filter selects. */
  counts(query: CountsQuery = {}): Promise<Counts> {
    return this.#ask("counts", query);
  }

  /** Yields the decisions that runtimes have yet to act on. */
  async *pending(query: PendingQuery = {}): AsyncGenerator<Decision> {
    for await (const page of this.#pages("pending", query)) yield* page.decisions;
  }

  /** Returns one stretch of the whole log. */
  stream(query: StreamQuery = {}): Promise<StreamPage> {
    return this.#ask("stream", query);
  }

  /**
   * Yields the log from the query's cursor on, as it is written, with nothing missed or repeated across an outage.
   * Save a page's `next` to resume after it. The first page comes at once and may be empty. It ends by throwing the
   * signal's reason, or an error that trying again cannot cure.
   */
  async *follow(query: Omit<StreamQuery, "wait"> = {}, signal?: AbortSignal): AsyncGenerator<StreamPage, never> {
    // The first query does not wait: it pins what "now" means.
    let next: StreamQuery = query;
    for (;;) {
      const page = await this.link.persist(() => this.#ask("stream", next, FOLLOW_WAIT_MS + SUBMIT_TIMEOUT_MS), signal);
      if (next === query || page.records.length > 0) yield page;
      next = { ...query, cursor: page.next, wait: `${FOLLOW_WAIT_MS}ms` };
    }
  }

  #ask<Q extends keyof Queries>(
    query: Q,
    question: Queries[Q]["takes"],
    timeout = QUERY_TIMEOUT_MS,
  ): Promise<Queries[Q]["returns"]> {
    return this.link.request(this.subjects.query(query), Buffer.from(JSON.stringify(question)), timeout);
  }

  async *#pages<Q extends "log" | "turns" | "pending">(
    query: Q,
    question: Queries[Q]["takes"] & Paging,
  ): AsyncGenerator<Queries[Q]["returns"]> {
    let cursor = question.cursor;
    do {
      const page = await this.#ask(query, { ...question, cursor });
      yield page;
      cursor = page.next;
    } while (cursor);
  }
}

import type { NodeConnectionOptions } from "@nats-io/transport-node";

const INVALID = "the NATS URL must look like nats://host:4222; percent-encode any punctuation in a password";

/**
 * Moves what the servers' URLs say into options, because the NATS library reads only their hosts and ports. One
 * `tls://` requires TLS of every server. No error holds a secret.
 */
export function connectionOptions(given: NodeConnectionOptions): NodeConnectionOptions {
  const listed = [given.servers ?? []].flat().flatMap((list) => list.split(","));
  const urls = listed.flatMap((server) => (server.trim() ? [parse(server.trim())] : []));
  const secure = urls.some((url) => url.protocol === "tls:");
  if (secure && given.tls === null) throw new TypeError("a tls:// URL cannot go with the option tls: null");
  const options = { ...given, ...(secure && { tls: given.tls || {} }), servers: urls.map((url) => url.host) };
  const signIn = credentials(urls);
  if (!signIn) return options;
  delete options.token;
  delete options.user;
  delete options.pass;
  return { ...options, ...signIn };
}

function parse(server: string): URL {
  const bareIPv6 = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(server);
  const url = URL.parse(server.includes("://") ? server : `nats://${bareIPv6 ? `[${server}]` : server}`);
  if (!url?.host || (url.pathname + url.search + url.hash).includes("@")) throw new TypeError(INVALID);
  if (url.protocol !== "nats:" && url.protocol !== "tls:") {
    throw new TypeError("the NATS URL must begin with nats:// or tls://");
  }
  return url;
}

/** A URL's credentials outrank the options, and a user with no password is a token, as in the Go client. */
function credentials(urls: URL[]): NodeConnectionOptions | undefined {
  const [url, ...others] = urls.filter(({ username }) => username);
  if (!url) return undefined;
  if (others.some(({ username, password }) => username !== url.username || password !== url.password)) {
    throw new TypeError("the NATS URLs must all have the same credentials");
  }
  const [user, pass] = [decode(url.username), decode(url.password)];
  return pass ? { user, pass } : { token: user };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new TypeError(INVALID);
  }
}

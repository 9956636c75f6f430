import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { eventually } from "../../testing/service.ts";
import { Client } from "../src/index.ts";
import { connectionOptions } from "../src/servers.ts";
import { setUp } from "./support.ts";

/** A server that greets as NATS does, offers no TLS, and keeps what it is sent. */
async function plainServer(t: TestContext) {
  const seen = { text: "", closed: 0 };
  const server = createServer((socket) => {
    socket.write(
      `INFO ${JSON.stringify({ version: "2.12.0", proto: 1, auth_required: true, max_payload: 1 << 20 })}\r\n`,
    );
    socket.on("data", (data) => {
      seen.text += String(data);
      socket.end();
    });
    socket.on("close", () => seen.closed++).on("error", () => undefined);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  return { seen, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

function connect(t: TestContext, servers: string, token?: string): Client {
  const client = new Client({ nats: { servers, ...(token && { token }) }, onError: () => undefined });
  t.after(() => client.close());
  return client;
}

test("tls:// refuses a server without TLS, and sends it nothing", async (t) => {
  const { seen, host } = await plainServer(t);
  await assert.rejects(connect(t, `tls://${host}`, "secret").ping(), /does not support 'tls'/);
  await assert.rejects(connect(t, `${host}, TLS://me:secret@${host}`).ping(), /does not support 'tls'/);
  await eventually("the hang-ups", () => seen.closed >= 2);
  assert.equal(seen.text, "");
});

test("a URL's user and password reach the server, decoded, and outrank a token", async (t) => {
  const { seen, host } = await plainServer(t);
  connect(t, `nats://me:p%40ss%2C1@${host}`, "other");
  await eventually("the sign-in", () => seen.text.includes("\r\n"));
  assert.match(seen.text, /"user":"me","pass":"p@ss,1"/);
  assert.doesNotMatch(seen.text, /other/);
});

test("tls:// with a token reaches the real service, if its certificate is trusted", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "turnkeeper-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" });
  const token = "an-invented-token-of-some-length";
  const { service, connect } = await setUp(t, { started: false });
  await service.start("", "--auth-token", token, "--listen-cert", cert, "--listen-key", key);
  const { host } = new URL(service.url);

  await connect({ nats: { servers: `tls://${token}@${host}`, tls: { caFile: cert } } }).ping();
  await assert.rejects(connect({ nats: { servers: `tls://${token}@${host}` } }).ping(), /self-signed/);
  await assert.rejects(connect({ nats: { servers: `tls://no@${host}`, tls: { caFile: cert } } }).ping(), /Authoriz/);
});

test("servers are read as people write them, and a bad one is refused without its secret", () => {
  const { servers } = connectionOptions({ servers: ["a:1, nats://b/,", "[::1]:2", "::1"] });
  assert.deepEqual(servers, ["a:1", "b", "[::1]:2", "[::1]"]);
  for (const bad of ["nats://me:sec/ret@a", "nats://me:sec%ret@a", "me:sec,ret@a", "https://sec@a", "sec@a,ret@b"]) {
    assert.throws(
      () => connectionOptions({ servers: bad }),
      ({ message }: Error) => message.includes("NATS URL") && !message.includes("sec"),
      bad,
    );
  }
});

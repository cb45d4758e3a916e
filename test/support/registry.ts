import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { onTestFinished } from "vitest";
import { connectEngine } from "../../harness/sandbox/engine.ts";
import { sha256 } from "../../io/hash.ts";
import { TEST_IMAGE } from "./docker.ts";
import { tempDir } from "./files.ts";

const MANIFEST = "application/vnd.oci.image.manifest.v1+json";

/**
 * A loopback registry for the current test, which makes up a tiny image for any name but "missing". Engines
 * trust loopback without TLS. `refuse` may return a status for a name's manifest. With `base`, the images stand
 * on those layers. What was pulled from it is removed afterwards.
 */
export async function serveRegistry({ login = undefined, refuse = (_) => undefined, base = [] } = {}) {
  const blobs = new Map();
  const manifests = new Map();
  const blob = (kind, bytes) => {
    const digest = `sha256:${sha256(bytes)}`;
    blobs.set(digest, bytes);
    return { mediaType: `application/vnd.oci.image.${kind}`, digest, size: bytes.length };
  };
  const baseLayers = base.map((bytes) => blob("layer.v1.tar", bytes));

  async function makeImage() {
    const tar = pack();
    tar.entry({ name: "stamp" }, randomUUID().padEnd(1e6));
    tar.finalize();
    const layers = [...baseLayers, blob("layer.v1.tar", await buffer(tar))];
    const rootfs = { type: "layers", diff_ids: layers.map(({ digest }) => digest) };
    const settings = Buffer.from(JSON.stringify({ architecture: "amd64", os: "linux", config: {}, rootfs }));
    const manifest = {
      schemaVersion: 2,
      mediaType: MANIFEST,
      config: blob("config.v1+json", settings),
      layers,
    };
    return blob("manifest.v1+json", Buffer.from(JSON.stringify(manifest)));
  }

  const server = createServer(async ({ url, headers }, response) => {
    const fail = (status) => {
      const code = { 401: "UNAUTHORIZED", 404: "MANIFEST_UNKNOWN", 429: "TOOMANYREQUESTS" }[status];
      response.writeHead(status, {
        "content-type": "application/json",
        "www-authenticate": 'Basic realm="test"',
      });
      response.end(JSON.stringify({ errors: [{ code, message: code.toLowerCase() }] }));
    };
    if (login && headers.authorization !== `Basic ${Buffer.from(login).toString("base64")}`) return fail(401);
    const [, name, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(url) ?? [];
    if (!name) return response.end("{}");
    if (kind === "blobs") return response.end(blobs.get(reference));
    const status = name === "missing" ? 404 : await refuse(name);
    if (status) return fail(status);
    if (!manifests.has(name)) manifests.set(name, await makeImage());
    const { digest, size } = manifests.get(name);
    response.writeHead(200, {
      "content-type": MANIFEST,
      "content-length": size,
      "docker-content-digest": digest,
    });
    response.end(blobs.get(digest));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const { docker } = await connectEngine();

  /** The names of this registry's images that the engine has. */
  async function present() {
    const has = (name) =>
      docker
        .getImage(`${host}/${name}`)
        .inspect()
        .then(
          () => [name],
          () => [],
        );
    return (await Promise.all([...manifests.keys()].map(has))).flat().sort();
  }
  onTestFinished(async () => {
    server.close().closeAllConnections();
    for (const name of await present()) await docker.getImage(`${host}/${name}`).remove();
  }, 120_000);
  return { host, present, digestOf: (name) => manifests.get(name).digest };
}

/** The layers of the test image, for images that a trial can run in. */
export function testImageLayers() {
  const dir = tempDir();
  execFileSync("bash", ["-c", 'docker save "$0" | tar -x', TEST_IMAGE], { cwd: dir });
  const [{ Layers }] = JSON.parse(readFileSync(join(dir, "manifest.json"), "utf8"));
  return Layers.map((path) => readFileSync(join(dir, path)));
}

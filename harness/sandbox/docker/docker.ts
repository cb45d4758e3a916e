import { once } from "es-toolkit/function/once";
import type { Repositories } from "../../../instances/git/repositories.ts";
import { livenessOf, thisProcess } from "../../../io/disk/owner.ts";
import { assembleSandboxes } from "../assemble.ts";
import { type Image, type ImageOptions, openImages } from "../images/images.ts";
import type { Sandboxes } from "../sandbox.ts";
import { OWNER_LABEL, remove, startContainer } from "./container.ts";
import { PROXY_PASSWORD_WITHHELD, proxyForTests, proxyVariables } from "./docker-config.ts";
import { connectEngine, type Engine, untilEngineAnswers } from "./engine.ts";

/** Sandboxes that are containers. It first removes any that a killed run left behind. */
export async function dockerSandboxes(repositories: Repositories, options: ImageOptions): Promise<Sandboxes> {
  const engine = await connectEngine(options.notify);
  await sweep(engine);
  const images = openImages(engine, options);
  const ensure = async (image: string, signal: AbortSignal): Promise<Image> => {
    await untilEngineAnswers(engine, signal);
    return images.ensure(image, signal);
  };
  const sayWithheld = once(() => options.notify?.(PROXY_PASSWORD_WITHHELD));
  const proxyFor = (network: true | "host"): Record<string, string> => {
    if (network === "host") return proxyVariables(engine.address);
    const { variables, withheld } = proxyForTests(engine.address);
    if (withheld) sayWithheld();
    return variables;
  };
  const { open, close } = assembleSandboxes(repositories, async (spec, signal) => {
    const image = await ensure(spec.image, signal);
    const env = { ...(spec.network && proxyFor(spec.network)), ...spec.env };
    const workdir = spec.workdir || image.workdir;
    return startContainer(engine.docker, image, { ...spec, env, workdir }, signal);
  });
  return {
    kind: "docker",
    capacity: engine.capacity,
    rateLimited: images.rateLimited,
    digestOf: async (image, signal) => (await ensure(image, signal)).digest,
    reserve(image, signal) {
      images.ensure(image, signal).catch(() => {}); // The trial that needs it tries again, and reports.
      return images.hold(image);
    },
    open,
    async close() {
      await close();
      await sweep(engine, { alsoOurStopped: true }).catch(() => {});
    },
  };
}

/** Removes the containers whose owner has died. Those of a run that is alive, here or elsewhere, stay. */
async function sweep({ docker }: Engine, { alsoOurStopped = false } = {}): Promise<void> {
  const containers = await docker.listContainers({ all: true, filters: { label: [OWNER_LABEL] } });
  const left = containers.filter(({ Labels, State }) => {
    const owner = Labels[OWNER_LABEL] ?? "";
    // An engine that restarts can leave a container of ours behind, stopped.
    return livenessOf(owner) === "dead" || (alsoOurStopped && owner === thisProcess() && State !== "running");
  });
  await Promise.all(left.map(({ Id }) => remove(docker.getContainer(Id))));
}

import { type Dispatcher, EnvHttpProxyAgent } from "undici";

let dispatcher: Dispatcher | undefined;

/** Sends requests through the proxy that the environment names, if any. */
export function proxyAware(): Dispatcher {
  // A server on this machine is never behind the proxy.
  const noProxy = `localhost,127.0.0.1,[::1],${process.env.no_proxy ?? process.env.NO_PROXY ?? ""}`;
  dispatcher ??= new EnvHttpProxyAgent({ noProxy });
  return dispatcher;
}

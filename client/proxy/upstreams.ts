import { UserError } from "#lib/util/index.ts";

export interface Upstream {
  name: string;
  origin: string;
  /** With no closing slash. */
  path: string;
}

/** Reads `NAME=URL` pairs. Messages never repeat a URL, which may hold a key. */
export function parseUpstreams(pairs: string[]): Map<string, Upstream> {
  const upstreams = new Map<string, Upstream>();
  for (const pair of pairs) {
    const [, name, address] = /^\s*([a-z0-9][\w.-]*)\s*=\s*(.+?)\s*$/i.exec(pair) ?? [];
    if (!name || !address) throw new UserError("--upstream must be NAME=URL, as in openai=https://api.openai.com");
    if (upstreams.has(name)) throw new UserError(`--upstream ${name} is given twice`);
    const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    if (!url) throw new UserError(`--upstream ${name} needs an http:// or https:// URL`);
    if (url.username || url.password || url.search || url.hash) {
      throw new UserError(`--upstream ${name} must have no credentials or query: callers send their own`);
    }
    upstreams.set(name, { name, origin: url.origin, path: url.pathname.replace(/\/+$/, "") });
  }
  return upstreams;
}

export interface UpstreamRoute {
  upstream: Upstream;
  url: string;
  /** The caller addressed the upstream itself, and used this server as its HTTP proxy. */
  isAbsoluteForm: boolean;
}

/** Parsing resolves `..`, which must not climb out of the upstream's own path. */
function createRoute(upstream: Upstream, path: string, isAbsoluteForm: boolean): UpstreamRoute | undefined {
  const url = new URL(upstream.origin + path);
  return `${url.pathname}/`.startsWith(`${upstream.path}/`) ? { upstream, url: url.href, isAbsoluteForm } : undefined;
}

/** Resolves `/NAME/...`, or an `http://` URL on an upstream's host. Returns `undefined` outside every upstream. */
export function resolveRoute(upstreams: Map<string, Upstream>, requested: string): UpstreamRoute | undefined {
  if (requested.startsWith("http://")) {
    const url = URL.parse(requested);
    return upstreams
      .values()
      .filter(({ origin }) => new URL(origin).host === url?.host)
      .map((upstream) => createRoute(upstream, `${url?.pathname}${url?.search}`, true))
      .find((route) => route !== undefined);
  }
  const [, name = "", rest = ""] = /^\/([^/?]+)(.*)$/.exec(requested) ?? [];
  const upstream = upstreams.get(name);
  return upstream && createRoute(upstream, upstream.path + rest, false);
}

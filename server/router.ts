import { UserError } from "#lib/util/index.ts";
import type { Route } from "./route.ts";

export interface RouteMatch {
  route: Route;
  params: Record<string, string>;
}

export function decodePath(path: string): string {
  if (path.includes("%00")) throw new UserError("The path has a NUL character.");
  try {
    return decodeURIComponent(path);
  } catch {
    throw new UserError("The path is not properly percent-encoded.");
  }
}

/** Finds the routes at a path, one for each method. Fixed paths come before those with parameters. */
export function createRouter(routes: readonly Route[]): (path: string) => RouteMatch[] {
  const fixed = new Map<string, RouteMatch[]>();
  const patterns: { route: Route; pattern: RegExp }[] = [];
  for (const route of routes) {
    if (route.path.includes(":")) {
      const source = route.path.replaceAll(".", "\\.").replace(/:(\w+)/g, "(?<$1>[^/]+)");
      patterns.push({ route, pattern: new RegExp(`^${source}$`) });
    } else {
      fixed.set(route.path, [...(fixed.get(route.path) ?? []), { route, params: {} }]);
    }
  }
  return (path) => {
    const matches = [...(fixed.get(path) ?? [])];
    for (const { route, pattern } of patterns) {
      const groups = pattern.exec(path)?.groups;
      if (!groups) continue;
      const params = Object.entries(groups).map(([name, segment]) => [name, decodePath(segment)]);
      matches.push({ route, params: Object.fromEntries(params) });
    }
    return matches;
  };
}

/** The layers of lib, lowest first. Each imports only from earlier rows; those in one row are independent. */
const LAYERS = [
  ["util"],
  ["model"],
  ["providers"],
  ["auth", "settings"],
  ["storage"],
  ["query"],
  ["quota", "sources"],
  ["simulator"],
  ["analysis"],
  ["alerts"],
  ["configuration"],
];

/** The other top-level directories that each may import. */
const ALLOWED_IMPORTS = {
  db: [],
  lib: ["db"],
  ingest: ["lib", "db"],
  client: ["lib"],
  server: ["ingest", "lib", "db"],
  cli: ["server", "client", "ingest", "lib", "db"],
  components: ["lib"],
  app: ["components", "lib"],
};

const DIRECTORIES = [...Object.keys(ALLOWED_IMPORTS), "scripts", "bench", "test"];
const matchAny = (prefix, names) => `^${prefix}(${names.join("|")})/`;

const directionRules = Object.entries(ALLOWED_IMPORTS).map(([directory, allowed]) => ({
  name: `${directory}-imports`,
  from: { path: `^${directory}/` },
  to: { path: matchAny("", DIRECTORIES), pathNot: matchAny("", [directory, ...allowed]) },
}));

const layerRules = LAYERS.flatMap((row, index) =>
  row.map((layer) => ({
    name: `lib-${layer}-imports-only-lower-layers`,
    from: { path: `^lib/${layer}/` },
    to: { path: "^lib/", pathNot: matchAny("lib/", [layer, ...LAYERS.slice(0, index).flat()]) },
  })),
);

const ENTRY_POINT = "^lib/[^/]+/(index|pure)\\.ts$";

const rules = [
  ...directionRules,
  ...layerRules,
  { name: "unknown-layer", from: {}, to: { path: "^lib/", pathNot: matchAny("lib/", LAYERS.flat()) } },
  { name: "use-the-layer-index", from: { pathNot: "^lib/" }, to: { path: "^lib/", pathNot: ENTRY_POINT } },
  {
    name: "use-the-other-layer-index",
    from: { path: "^lib/([^/]+)/" },
    to: { path: "^lib/", pathNot: [ENTRY_POINT, "^lib/$1/"] },
  },
  { name: "pure-layer", from: { path: "^lib/(model|providers)/" }, to: { path: "^db/" } },
  { name: "no-file-cycles", from: {}, to: { circular: true } },
  { name: "no-directory-cycles", scope: "folder", from: { pathNot: "node_modules" }, to: { circular: true } },
  { name: "no-unresolved-imports", from: {}, to: { couldNotResolve: true, path: "^[.#]" } },
];

/** @type {import("dependency-cruiser").IConfiguration} */
export default {
  forbidden: rules.map((rule) => ({ ...rule, severity: "error" })),
  options: {
    exclude: "node_modules",
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};

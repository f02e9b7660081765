import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { PACKAGE_ROOT, UserError } from "#lib/util/index.ts";
import { defineRawRoute } from "../route.ts";

export const clientPackageRoute = defineRawRoute({
  method: "GET",
  path: "/api/v1/loadline-client.tgz",
  summary: "Download this version's Node.js client, as an npm package",
  access: "ingest",
  tenantScoped: true,
  responseTypes: ["application/gzip"],
  async handler({ response }) {
    const tarball = await readFile(join(PACKAGE_ROOT, "dist/loadline-client.tgz")).catch(() => {
      throw new UserError("The client has not been built. Run `npm run build`.", "not_built", 404);
    });
    response.writeHead(200, { "content-type": "application/gzip", "cache-control": "no-store" }).end(tarball);
  },
});

import { z } from "zod";
import { createSetupLink, generateSecret, redeemLink } from "#lib/auth/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { getBaseUrl } from "../config.ts";
import { readQuery } from "../http.ts";
import { defineRawRoute } from "../route.ts";
import type { Services } from "../services.ts";

const DEMO_ADMIN_EMAIL = "demo@example.com";

/** Creates the demo's admin and a login link. The link contains the password, so authentication stays enabled. */
export async function createDemoAdmin({ db, config, logins }: Services, now: number) {
  const password = generateSecret();
  const setup = await createSetupLink(db, getBaseUrl(config), now);
  const token = URL.parse(setup?.link ?? "")?.searchParams.get("token") ?? "";
  await redeemLink(db, { token, email: DEMO_ADMIN_EMAIL, password }, now);

  const query = z.object({ key: z.string().max(100) });
  return {
    getLoginLink: () => `${getBaseUrl(config)}/demo?key=${password}`,
    route: defineRawRoute({
      method: "GET",
      path: "/demo",
      summary: "Log in to the demo",
      access: "open",
      async handler({ request, response }) {
        const cookies = await logins.logIn({
          email: DEMO_ADMIN_EMAIL,
          password: validateInput(query, readQuery(request)).key,
        });
        response.writeHead(302, { location: "/", "set-cookie": cookies }).end();
      },
    }),
  };
}

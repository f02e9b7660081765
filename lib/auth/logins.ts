import { createLazyLoader, UnavailableError, UserError } from "#lib/util/index.ts";
import type { AuthSettings } from "./better-auth.ts";
import { GRANTS, type Principal } from "./principal.ts";
import type { Credentials, PasswordChange } from "./schemas.ts";

/** Maps a better-auth status below 500 to `clientError`, and its 500 (a failed query) to `UnavailableError`. */
const createErrorMapper = (clientError: UserError) => (error: { statusCode?: number }) => {
  if (error.statusCode === undefined) throw error;
  throw error.statusCode < 500 ? clientError : new UnavailableError("The database is unavailable. Try again shortly.");
};

const createLoggedOutError = () => new UserError("Log in first.", "unauthorized", 401);

/** Session management and login flows. Methods that change a session return the Set-Cookie headers to send. */
export function createLoginService(getSettings: () => AuthSettings) {
  // Imported lazily: loading takes several hundred ms, which commands and ingest-only replicas avoid.
  const loadAuth = async (overrides = {}) =>
    (await import("./better-auth.ts")).createAuth({ ...getSettings(), ...overrides });
  // Two instances, so that an unresponsive identity provider cannot block session and password checks.
  const getLocalAuth = createLazyLoader(() => loadAuth({ oidc: undefined }));
  const getFederatedAuth = createLazyLoader(loadAuth);

  const pendingSessionChecks = new Map<string, Promise<Principal | null>>();

  async function checkSession(cookie: string): Promise<Principal | null> {
    const { api } = await getLocalAuth();
    const session = await api
      .getSession({ headers: new Headers({ cookie }) })
      .catch(createErrorMapper(createLoggedOutError()));
    if (!session) return null;
    const { email, role, tenants } = session.user;
    return { kind: "user", name: email, keyId: 0, permissions: GRANTS[role], tenants: tenants ?? null };
  }

  return {
    /** A page sends its queries together, so requests with the same `cookie` share a check that is in progress. */
    async authenticateSession(cookie: string): Promise<Principal | null> {
      if (!cookie.includes("loadline.session_token")) return null;
      return pendingSessionChecks.getOrInsertComputed(cookie, () =>
        checkSession(cookie).finally(() => pendingSessionChecks.delete(cookie)),
      );
    },

    async logIn(body: Credentials): Promise<string[]> {
      const { headers } = await (await getLocalAuth()).api
        .signInEmail({ body, returnHeaders: true })
        .catch(createErrorMapper(new UserError("The email or the password is wrong.", "wrong_password", 401)));
      return headers.getSetCookie();
    },

    async logOut(cookie: string): Promise<string[]> {
      const { headers } = await (await getLocalAuth()).api
        .signOut({ headers: new Headers({ cookie }), returnHeaders: true })
        .catch(createErrorMapper(createLoggedOutError()));
      return headers.getSetCookie();
    },

    /** Ends the user's other sessions. */
    async changePassword(cookie: string, change: PasswordChange): Promise<string[]> {
      const body = {
        currentPassword: change.current_password,
        newPassword: change.password,
        revokeOtherSessions: true,
      };
      const { headers } = await (await getLocalAuth()).api
        .changePassword({ body, headers: new Headers({ cookie }), returnHeaders: true })
        .catch(createErrorMapper(new UserError("The current password is wrong.", "wrong_password")));
      return headers.getSetCookie();
    },

    /** `next` is the path to redirect to after login. */
    async startSingleSignOn(next: string): Promise<{ url: string; cookies: string[] }> {
      const { headers, response } = await (await getFederatedAuth()).api
        .signInSocial({ body: { provider: "oidc", callbackURL: next }, returnHeaders: true })
        .catch(
          createErrorMapper(
            new UnavailableError("The identity provider is not responding. Loadline's log has the cause."),
          ),
        );
      return { url: response.url ?? "/login", cookies: headers.getSetCookie() };
    },

    /** `path` is the provider's callback path and query string. A failed login redirects to /login?error=. */
    async finishSingleSignOn(path: string, cookie: string): Promise<{ url: string; cookies: string[] }> {
      const request = new Request(getSettings().url + path, { headers: { cookie } });
      const { headers } = await (await getFederatedAuth()).handler(request);
      return { url: headers.get("location") ?? "/login?error=failed", cookies: headers.getSetCookie() };
    },
  };
}

export const ADMIN_KEY = "test-admin-key-0123456789";

/** The LOADLINE_SECRET of test servers and commands. */
export const SECRET = "test-secret-0123456789";

export const PASSWORD = "correct horse battery";

export interface Session {
  email: string;
  /** The value of a Cookie header. */
  cookie: string;
  /** The same, for a browser context's `addCookies`. */
  cookies: { name: string; value: string; url: string }[];
}

export interface RequestOptions {
  /** Defaults to the admin key; `null` sends none. */
  key?: string | null;
  /** A session from `logIn`, sent in place of a key. */
  session?: Session;
  headers?: Record<string, string>;
}

export interface ApiResponse {
  status: number;
  headers: Headers;
  /** The parsed JSON, or the text of any other content type. */
  body: any;
}

/** Creates a client for the API at `url`. A string or bytes are sent unchanged, and any other body as JSON. */
export function createApiClient(url: string) {
  async function call(
    method: string,
    path: string,
    body?: unknown,
    options: RequestOptions = {},
  ): Promise<ApiResponse> {
    const { session, key = session ? null : ADMIN_KEY, headers } = options;
    const isRawBody = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      redirect: "manual",
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(session && { cookie: session.cookie }),
        ...(!isRawBody && { "content-type": "application/json" }),
        ...headers,
      },
      body: isRawBody ? (body as BodyInit) : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text && response.headers.get("content-type")?.startsWith("application/json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }
  return {
    url,
    call,
    get: (path: string, options?: RequestOptions) => call("GET", path, undefined, options),
    post: (path: string, body?: unknown, options?: RequestOptions) => call("POST", path, body, options),
    put: (path: string, body?: unknown, options?: RequestOptions) => call("PUT", path, body, options),
    delete: (path: string, options?: RequestOptions) => call("DELETE", path, undefined, options),
    /** Invites a new user, sets PASSWORD and returns the session. */
    async logIn(role = "admin", tenants?: string[]): Promise<Session> {
      const email = `${role}-${crypto.randomUUID().slice(0, 8)}@example.com`;
      const { link } = (await call("POST", "/api/v1/users", { email, role, tenants })).body;
      const token = new URL(link).searchParams.get("token");
      const { headers } = await call("POST", "/api/v1/login/link", { token, password: PASSWORD }, { key: null });
      const cookie = headers.getSetCookie()[0]!.split(";")[0]!;
      const [name, value] = cookie.split("=") as [string, string];
      return { email, cookie, cookies: [{ name, value, url }] };
    },
    async createKey(scopes: string[], tenants?: string[]): Promise<string> {
      return (await call("POST", "/api/v1/keys", { name: `test ${scopes.join(" ")}`, scopes, tenants })).body.key;
    },
  };
}

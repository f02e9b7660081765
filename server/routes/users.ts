import { z } from "zod";
import {
  createPasswordLink,
  createUser,
  getUser,
  invitationSchema,
  listUsers,
  oneTimeLinkSchema,
  removeUser,
  setUserAccess,
  type User,
  userAccessSchema,
  userSchema,
} from "#lib/auth/index.ts";
import { getBaseUrl } from "../config.ts";
import { defineRoute } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const versionedUserSchema = userSchema.extend(VERSION_SHAPE);
const addUserVersion = (user: User) => addVersion(user, ["last_login_at"]);

export const userRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/users",
    summary: "List users",
    access: "admin",
    responseSchema: z.object({ users: z.array(versionedUserSchema) }),
    handler: async ({ services }) => ({ users: (await listUsers(services.db)).map(addUserVersion) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/users",
    summary: "Invite a user",
    access: "admin",
    status: 201,
    body: invitationSchema,
    responseSchema: userSchema.extend(oneTimeLinkSchema.shape),
    async handler({ services: { db, config }, body, now }) {
      const user = await createUser(db.orm, body);
      return { ...user, ...(await createPasswordLink(db, user.email, getBaseUrl(config), now)) };
    },
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/users/:email",
    summary: "Change a user's role and tenants",
    access: "admin",
    body: userAccessSchema,
    responseSchema: versionedUserSchema,
    readCurrent: ({ services, params }) => getUser(services.db.orm, params.email).then(addUserVersion),
    handler: ({ services, params, body }) => setUserAccess(services.db, params.email, body).then(addUserVersion),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/users/:email/link",
    summary: "Make a link that sets a user's password",
    access: "admin",
    responseSchema: oneTimeLinkSchema,
    handler: ({ services: { db, config }, params, now }) =>
      createPasswordLink(db, params.email, getBaseUrl(config), now),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/users/:email",
    summary: "Remove a user",
    access: "admin",
    async handler({ services, params }) {
      await removeUser(services.db, params.email);
    },
  }),
];

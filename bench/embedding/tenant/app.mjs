// The tenant, which is the same on every host.
import { Hono } from "hono";

const items = Array.from({ length: 5 }, (_, id) => ({ id, name: `item ${id}` }));

export default new Hono()
  .use(async (context, next) => {
    await next();
    context.header("x-tenant", "shop");
  })
  .get("/", (context) => context.json({ items, agent: context.req.header("host"), last: "the end" }))
  .get("/items/:id", (context) => context.json(items[context.req.param("id")]));

// A Hono app, whose state stays between requests.
import { Hono } from "hono";

const notes = [];

export default new Hono()
  .get("/", (context) => context.json(notes))
  .post("/", async (context) => context.json({ count: notes.push(await context.req.text()) }, 201));

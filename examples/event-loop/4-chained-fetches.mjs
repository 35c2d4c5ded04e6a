// Each `await` gives the stack back to the loop. That is how one loop can be both client and server here.
import { once } from "node:events";
import { createServer } from "node:http";

const pages = { "/user": { name: "Ada", posts: "/posts" }, "/posts": ["Notes", "Tables"] };
const server = createServer((request, response) => {
  console.log("  the server answers", request.url);
  response.end(JSON.stringify(pages[request.url]));
});
await once(server.listen(0, "127.0.0.1"), "listening");

async function get(path) {
  console.log("fetching", path);
  const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`);
  return response.json();
}

// The second request needs the first one's answer, so they cannot overlap.
const user = await get("/user");
const posts = await get(user.posts);
console.log(`${user.name} wrote ${posts.join(" and ")}`);
server.close();

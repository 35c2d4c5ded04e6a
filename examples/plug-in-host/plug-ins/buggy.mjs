// /spin never ends. That request fails alone, and the count goes on.
let requests = 0;

export default {
  fetch({ url }) {
    requests++;
    while (url.endsWith("/spin"));
    return Response.json({ requests });
  },
};

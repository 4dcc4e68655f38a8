// Usage: TOKEN=... overviews.js URL COUNT
// Asks what so many open overviews ask, each every five seconds.
import assert from "node:assert";
import { get } from "node:http";

const [url, count] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.TOKEN}`, "Cache-Control": "max-stale" };
let turn = 0;

setInterval(() => {
  const mine = `jobs?user=user${turn++ % count}&limit=8`;
  for (const path of ["session", "status", "top", "jobs?state=waiting&limit=8", mine])
    get(`${url}/api/v1/${path}`, { headers }, (response) => assert.equal(response.resume().statusCode, 200));
}, 5000 / count);

import { createServer } from 'node:http';
import { FIRST_SERIAL, SERIAL } from './work.js';

// An MCP server that costs as little as it can. Its parent sends it replies by name, and a request picks one in
// its `_meta`, which every proxy forwards.
const replies = new Map();
let serial = FIRST_SERIAL;

process.on('message', ({ name, format, result }) => {
  const [before, after, type] =
    format === 'json'
      ? ['', '', 'application/json']
      : ['event: message\ndata: ', '\n\n', 'text/event-stream'];
  const body = Buffer.from(`${before}{"result":${JSON.stringify(result)},"jsonrpc":"2.0","id":`);
  const serials = [];
  for (let at = body.indexOf(SERIAL); at >= 0; at = body.indexOf(SERIAL, at + 1)) serials.push(at);
  replies.set(name, { body, serials, after, type });
  process.send('ready');
});
process.on('disconnect', () => process.exit());

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  let text = '';
  request.on('data', (chunk) => (text += chunk));
  request.on('end', () => {
    const { id, params } = JSON.parse(text);
    const reply = replies.get(params._meta.work);
    const body = reply.serials.length > 0 ? Buffer.from(reply.body) : reply.body;
    serial++;
    for (const at of reply.serials) body.write(String(serial), at);
    const tail = `${id}}${reply.after}`;
    const length = reply.after ? {} : { 'content-length': body.length + tail.length };
    response.writeHead(200, { 'content-type': reply.type, ...length });
    response.write(body);
    response.end(tail);
  });
});
server.listen(Number(process.argv[2]), '127.0.0.1', () => process.send(server.address().port));

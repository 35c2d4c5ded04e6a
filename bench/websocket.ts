// The other end of cases/websocket.mjs. It answers all that one read brings in one write, to take little CPU.
import { createHash } from "node:crypto";
import type { Socket } from "node:net";

const CLOSE = 8;

/** The sizes of the header, without its mask, and of the payload. Undefined if the header has not arrived. */
function measure(bytes: Buffer, at: number): [header: number, payload: number] | undefined {
  const short = (bytes[at + 1] ?? 0) & 0x7f;
  const header = short < 126 ? 2 : short === 126 ? 4 : 10;
  if (at + header > bytes.length) return undefined;
  return [header, short < 126 ? short : short === 126 ? bytes.readUInt16BE(at + 2) : bytes.readUInt32BE(at + 6)];
}

/** Agrees to the handshake in `request`, and then sends each frame back without its mask. */
export function echoFrames(socket: Socket, request: string): void {
  const key = `${/sec-websocket-key: (.*)\r/i.exec(request)?.[1]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write(
    `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );

  const input = Buffer.alloc(2 ** 22);
  const view = new DataView(input.buffer);
  let filled = 0;
  socket.on("data", (chunk: Buffer) => {
    filled += chunk.copy(input, filled);
    const bytes = input.subarray(0, filled);
    let read = 0;
    let written = 0;
    let isClosing = false;
    for (
      let sizes = measure(bytes, 0);
      sizes && read + sizes[0] + 4 + sizes[1] <= filled;
      sizes = measure(bytes, read)
    ) {
      const [header, payload] = sizes;
      const mask = view.getInt32(read + header);
      isClosing ||= ((bytes[read] as number) & 0x0f) === CLOSE;
      for (let i = 0; i < header; i++) bytes[written++] = (bytes[read++] as number) & (i === 1 ? 0x7f : 0xff);
      read += 4;
      // The last word may run over, into the room that the mask has left.
      for (let i = 0; i < payload; i += 4) view.setInt32(written + i, view.getInt32(read + i) ^ mask);
      read += payload;
      written += payload;
    }
    if (written === 0) return;
    socket.write(Buffer.from(bytes.subarray(0, written)));
    filled = bytes.copy(input, 0, read);
    if (isClosing) socket.end();
  });
}

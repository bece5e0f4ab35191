// Packs files as a tar. The result only refers to them, so memory does not grow with their size.

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  const write = (offset, text) => block.set(encode(text), offset);
  write(0, name);
  write(100, "0000644");
  write(124, size.toString(8).padStart(11, "0"));
  write(148, " ".repeat(8));
  write(156, type);
  write(257, "ustar  ");
  write(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

export function packTar(entries) {
  // Every path goes in a GNU long-name record, which has no limit on length.
  const parts = entries.flatMap(({ path, file }) => {
    const name = encode(`${path}\0`);
    return [header("././@LongLink", name.length, "L"), name, padding(name.length), header("file", file.size, "0"), file, padding(file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}

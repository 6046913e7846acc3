// Prints the transcript of the module that the first argument names. It is given no imports.
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), {});
const start = instance.exports.transcript_text() >>> 0;
const memory = new Uint8Array(instance.exports.memory.buffer);
process.stdout.write(memory.subarray(start, memory.indexOf(0, start)));

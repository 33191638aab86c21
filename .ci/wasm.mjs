// Runs a program for wasm32-unknown-unknown, which may import nothing. A panic there is a trap.
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
process.exitCode = instance.exports.main(0, 0);
console.log(`main returned ${process.exitCode}`);

// Runs compat/tests/wasm_workers.rs, with a worker of Node's for each thread that it starts.
import { readFileSync, writeSync } from "node:fs";
import { Worker, isMainThread, workerData } from "node:worker_threads";

const { module, memory, thread } = workerData ?? {
  module: new WebAssembly.Module(readFileSync(process.argv[2])),
  memory: new WebAssembly.Memory({ initial: 256, maximum: 16384, shared: true }),
};
const start_thread = (...thread) =>
  void new Worker(new URL(import.meta.url), { workerData: { module, memory, thread } });
const { exports } = new WebAssembly.Instance(module, { env: { memory }, host: { start_thread } });

try {
  if (isMainThread) {
    const code = exports.main(0, 0);
    writeSync(1, `main returned ${code}\n`);
    process.exit(code);
  }
  const [body, start, bytes] = thread;
  exports.__stack_pointer.value = start + bytes;
  exports.__wasm_init_tls(start);
  exports.run_thread(body);
} catch (trap) {
  // The main thread may be blocked, so only a signal is sure to end the process.
  writeSync(2, `${trap.stack}\n`);
  process.kill(process.pid, "SIGKILL");
}

// The lines that put an allocation to use, on a machine that knows nothing of this server yet.

import { h } from "/validator/dom.js";
import { copyable, loaded, shellLine } from "../parts.js";
import { query } from "../queries.js";

/** @import { Entry } from "/validator/berth.js" */

/** @type {(program: string, ...words: string[]) => string} */
const viaServer = (program, ...words) => shellLine(program, "--url", location.origin, ...words);

function signIn() {
  // A page is secure over TLS and on loopback, which is where berth sends a token unasked.
  const line = shellLine("berth", "login", location.origin, ...(isSecureContext ? [] : ["--trust-network"]));
  return [
    h("p", {}, "The first time on a machine, give berth the token that you signed in with:"),
    copyable("the line to give the token", line),
  ];
}

/** @type {(e: Entry, flags: string[]) => import("/validator/dom.js").Child} */
function toSubmit(e, flags) {
  const submit = `job=$(${shellLine("sbatch", "--parsable", ...flags, "job.sh")})`;
  const link = `${viaServer("berth", "link", "--alloc", e.alloc_id)} --job-id "$job"`;
  return [h("p", {}, "Submit your script, and tell berth its job:"), copyable("the lines", `${submit}\n${link}`)];
}

/** @param {Entry} e */
export function linesToRun(e) {
  if (e.sbatch) return [signIn(), toSubmit(e, e.sbatch)];
  const host = query("list").answer?.result.find((server) => server.name === e.server)?.control?.host;
  const command = e.group_id ? "torchrun train.py" : "python train.py";
  // A machine knows itself by its server's host. Where that has none, it must be told.
  const here = host || e.group_id ? "" : `BERTH_HERE=${shellLine(e.server ?? "")} `;
  const where = e.group_id ? `each of its ${e.nodes} servers` : e.server;
  return [
    host && [h("p", {}, `Log in to ${e.server}:`), copyable("the line to log in", shellLine("ssh", host))],
    signIn(),
    h("p", {}, `On ${where}, run your command like this, and the GPUs are released when it ends:`),
    copyable("the line to run", `${here}${viaServer("berth-run", "--alloc", e.group_id ?? e.alloc_id)} -- ${command}`),
    !e.group_id && [
      h("p", {}, "Or select them in your shell, and release them yourself:"),
      loaded(query("environment", { entry: e }), ({ script }) =>
        copyable("the lines for a shell", `${script.trim()}\n${shellLine("export", `BERTH_URL=${location.origin}`)}`)),
    ],
  ];
}

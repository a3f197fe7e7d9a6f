/* eslint-disable */
// Every Node process of a test run loads this first. It asks a runner for its report, whichever
// script started it, and notes the lines that run.
const fs = require("fs"), path = require("path");

function askRunner({ folder, root, request, record }, program) {
  const files = request.files.map((name) => path.join(root, name));
  const report = path.join(folder, `${process.pid}.jest.json`), argv = process.argv;
  const drop = (pattern) => {
    for (let at = argv.length - 1; at > 1; at--) {
      if (pattern.test(argv[at])) argv.splice(at, /^\d+$/.test(argv[at + 1] ?? "") ? 2 : 1);
    }
  };
  const watched = request.watch.map((name) => path.relative(".", path.join(root, name)));
  const lcov = path.join(folder, `${process.pid}.lcov`);
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(program)) {
    drop(/^(-b|--bail(=.*)?|--watch(All)?|--coverage)$/);
    argv.splice(2, 0, ...files.map((file) => file.replace(/[^\w/-]/g, "\\$&")));
    argv.push("--json", `--outputFile=${report}`, "--bail=0", "--watchAll=false");
    argv.push("--watchman=false"); // If it is installed and cannot start, Jest runs nothing.
    if (files.length) argv.push("--passWithNoTests");
    if (watched.length && !argv.some((word) => /^--(coverage|collect)/.test(word))) {
      argv.push("--coverage", "--coverageProvider=v8", "--coverageReporters=lcovonly");
      argv.push(`--coverageDirectory=${lcov}`, "--coverageThreshold={}");
      argv.push(...watched.map((name) => `--collectCoverageFrom=${name}`));
    }
  } else if (/\/vitest\/vitest\.mjs$/.test(program)) {
    drop(/^--(bail(=.*)?|watch|outputFile=.*)$/);
    if (argv.includes("--outputFile")) argv.splice(argv.indexOf("--outputFile"), 2);
    argv.push("--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0");
    if (files.length) argv.push("--passWithNoTests", ...files);
    const canMeasure = fs.existsSync(path.join(program, "../../@vitest/coverage-v8"));
    if (watched.length && canMeasure && !argv.some((word) => word.startsWith("--coverage"))) {
      argv.push("--coverage.enabled", "--coverage.reporter=lcovonly", "--coverage.reportOnFailure");
      argv.push(`--coverage.reportsDirectory=${lcov}`);
      argv.push(...watched.map((name) => `--coverage.include=${name}`));
    }
  } else if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(program)) {
    drop(/^(-b|--bail)$/);
    argv.push("--no-bail", "--reporter", path.join(__dirname, "mocha.cjs"));
    process.env.WORKBENCH_RUNNER = "mocha";
    return;
  } else {
    // Node's own runner would else start a process for each file, only to have it end at once.
    const here = files.filter((file) => file.startsWith(process.cwd() + path.sep));
    const isNodes = process.execArgv.includes("--test") && !process.env.NODE_TEST_CONTEXT;
    if (isNodes && request.ids.length && here.length) argv.splice(1, Infinity, ...here);
    return;
  }
  // These two rewrite the code that they run, so only their own reports can name its lines.
  process.env.WORKBENCH_RUNNER = "rewriting";
  record({ began: true, report: path.basename(report), cwd: path.relative(root, ".") });
}

// The lines whose first token ran, but for those that hold a whole function that never did.
function linesRun(source, functions) {
  const counts = new Uint8Array(source.length), lines = [];
  const ranges = functions.flatMap((one) => one.ranges);
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  for (const range of ranges) counts.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  const idle = functions.map((one) => one.ranges[0]).filter((range) => !range.count);
  let start = 0;
  source.split("\n").forEach((line, at) => {
    const stop = start + line.length, first = start + Math.max(line.search(/\S/), 0);
    const isIdle = idle.some((range) => range.startOffset >= start && range.endOffset <= stop);
    if (counts[first] && !isIdle) lines.push(at + 1);
    start = stop + 1;
  });
  return lines;
}

// Calls back at the exit with V8's counts. They can be taken only once, so a coverage tool's are shared.
function onCoverage(take) {
  const folder = process.env.NODE_V8_COVERAGE, { readFileSync, readdirSync } = fs;
  if (folder) {
    return process.on("exit", () => {
      require("v8").takeCoverage();
      const own = (fs.existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.startsWith(`coverage-${process.pid}-`));
      for (const name of own) take(JSON.parse(readFileSync(path.join(folder, name), "utf8")).result);
    });
  }
  const session = new (require("inspector").Session)();
  try {
    session.connect();
  } catch {
    return; // The process that `node --test` starts has no inspector, and runs no test itself.
  }
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  process.on("exit", () => session.post("Profiler.takePreciseCoverage", (error, taken) => error || take(taken.result)));
}

function watchLines({ folder, root, request, record, relative }, program) {
  const names = request.watch.map((name) => path.basename(name)), { readFileSync, statSync } = fs;
  onCoverage((scripts) => {
    for (const { url, functions } of scripts) {
      if (!/^(file:|\/)/.test(url) || url.includes("/node_modules/")) continue;
      const name = relative(url), file = path.join(root, name);
      if (name.startsWith("..") || !fs.existsSync(file)) continue;
      if (!request.watch.includes(name) && !request.watch.includes("*")) {
        // The tests run a built copy of the file, or else the project's code as it stands.
        const isBuilt = names.includes(path.basename(name)) || /(^|\/)(dist|build)\//.test(name);
        const isOld = isBuilt && statSync(file).mtimeMs < statSync(path.join(folder, "request.json")).mtimeMs;
        record({ [isBuilt ? "blind" : "measured"]: ".js", built: isOld ? name : "" });
        continue;
      }
      const source = readFileSync(file, "utf8");
      const length = functions[0].ranges[0].endOffset; // One less means a dropped BOM.
      if (length === source.length || length === source.length - 1) {
        const id = process.env.NODE_TEST_CONTEXT ? relative(program) : "";
        record({ id, lines: { [name]: linesRun(source.slice(source.length - length), functions) } });
      } else {
        record({ blind: ".js" });
      }
    }
  });
}

// Notices the files that the tests read, and the hidden variables that they ask for.
function watchRequests({ root, request, record, relative }, program) {
  const told = new Set(), id = process.env.NODE_TEST_CONTEXT ? relative(program) : "";
  const tellOnce = (fields) => {
    const key = JSON.stringify(fields);
    if (!told.has(key) && told.add(key)) record({ id, ...fields });
  };
  const caller = () => {
    const isOwn = (line) => line.includes(root + path.sep) && !line.includes("node_modules");
    const line = String(new Error().stack).split("\n").find(isOwn) ?? "";
    return line.slice(line.indexOf(root) + root.length + 1).replace(/:\d+:\d+\)?$/, "");
  };
  for (const [owner, name] of [[fs, "readFileSync"], [fs, "readFile"], [fs, "createReadStream"], [fs.promises, "readFile"]]) {
    const read = owner[name];
    owner[name] = function (file) {
      const text = file instanceof URL && file.protocol === "file:" ? file.href : file;
      if (typeof text === "string" && !/node_modules|\.[cm]?[jt]sx?$/.test(text)) {
        if (!relative(text).startsWith("..")) tellOnce({ read: relative(text), by: caller() });
      }
      return read.apply(this, arguments);
    };
  }
  require("module").syncBuiltinESMExports();
  const withheld = new Set(request.withheld);
  // Only a name that is not set reaches the prototype, and process.env itself stays cloneable.
  const noticing = new Proxy(Object.getPrototypeOf(process.env), {
    get(base, name, receiver) {
      if (withheld.has(name) && caller()) tellOnce({ asked: name });
      return Reflect.get(base, name, receiver);
    },
  });
  if (withheld.size) Object.setPrototypeOf(process.env, noticing);
}

// A module that ends the process while a test file loads it would else look like a pass.
function noticeEarlyExit({ root, request, record }, program) {
  const exit = process.exit;
  process.exit = function (code) {
    const caller = String(new Error().stack).split("\n")[2] ?? "";
    const isChanged = (name) => caller.includes(path.join(root, name)) && !program.endsWith(name);
    if (!code && request.watch.some(isChanged)) record({ began: true });
    return exit.apply(this, arguments);
  };
}

if (require("worker_threads").isMainThread && process.env.WORKBENCH_REPORTS) {
  const records = require("./records.cjs"), { request, relative } = records, env = process.env;
  const named = process.argv[1] ?? "", program = fs.existsSync(named) ? fs.realpathSync(named) : "";
  if (!env.WORKBENCH_RUNNER) askRunner(records, program);
  if (env.NODE_TEST_CONTEXT && !env.WORKBENCH_RUNNER && program) {
    if (request.files.length && !request.files.includes(relative(program))) process.exit(0);
    env.WORKBENCH_RUNNER = "node";
  }
  const isManager = /\/(npm|npx|yarn|pnpm)(-cli)?\.[cm]?js$/.test(program);
  if (!isManager) watchRequests(records, program);
  if (request.watch.length && env.WORKBENCH_RUNNER !== "rewriting" && !isManager) {
    if (process.features.inspector) watchLines(records, program);
    if (/test|spec|check|verify/.test(relative(program))) noticeEarlyExit(records, program);
  }
}

// Reads {bare: [[file, specifier]], changed: [file]} and prints {resolved: [path], broken: [file]}.
// A resolved path is "" for a module of Node's or an installed package, and null where it is not known.
const fs = require("node:fs");
const { builtinModules, createRequire } = require("node:module");
const path = require("node:path");

const ts = attempt(() => createRequire(path.resolve("package.json"))("typescript"));
const projects = new Map();

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function project(file) {
  const config = ts.findConfigFile(path.dirname(file), ts.sys.fileExists) ??
    ts.findConfigFile(path.dirname(file), ts.sys.fileExists, "jsconfig.json");
  if (!projects.has(config)) {
    const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
    const own = config && ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options;
    // Test runners resolve as bundlers do, whatever the project is compiled for.
    const moduleResolution = ts.ModuleResolutionKind.Bundler ?? ts.ModuleResolutionKind.NodeJs;
    const options = { ...own, allowJs: true, module: ts.ModuleKind.ESNext, moduleResolution };
    projects.set(config, { options, cache: ts.createModuleResolutionCache(process.cwd(), String, options) });
  }
  return projects.get(config);
}

function byTypescript(file, specifier) {
  if (!ts?.resolveModuleName) return undefined;
  const { options, cache } = project(file);
  return ts.resolveModuleName(specifier, file, options, ts.sys, cache).resolvedModule?.resolvedFileName;
}

function installed(file, specifier) {
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const folders = createRequire(file).resolve.paths(name) ?? [];
  return folders.map((folder) => path.join(folder, name)).find(fs.existsSync);
}

function resolve([file, specifier]) {
  if (specifier.startsWith("node:")) return "";
  const found = byTypescript(file, specifier);
  if (!found && builtinModules.includes(specifier)) return "";
  const real = attempt(() => fs.realpathSync(found ?? installed(file, specifier)));
  if (!real) return null;
  return real.split(path.sep).includes("node_modules") ? "" : real;
}

function isBroken(file) {
  const source = ts?.createSourceFile?.(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest);
  return source?.parseDiagnostics.length > 0;
}

const { bare, changed } = JSON.parse(fs.readFileSync(0, "utf8"));
console.log(JSON.stringify({ resolved: bare.map(resolve), broken: changed.filter(isBroken) }));

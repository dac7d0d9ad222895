// The plugin that OpenCode loads in a seat. It layers the seat's permissions into the configuration, reports
// to the daemon through the seat's hook, and passes on what the daemon says. opencode.py reads the reports.

import { spawn } from "node:child_process"
import { appendFileSync, mkdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

// OpenCode would sleep through a wait of days. Past this one the turn ends, and the daemon resumes it.
const LONGEST_RETRY_MS = 5 * 60_000
const HOOK_TIMEOUT_MS = 10_000

const seat = JSON.parse(readFileSync(process.env.TEAMD_OPENCODE_SEAT, "utf8"))

// These outlive the plugin's instance, which OpenCode makes anew after a login.
let conversation = seat.conversation
let firstPrompt = seat.prompt
let prompted = false

function layer(theirs, fallback, allowed) {
  if (theirs === "deny") return theirs
  const { "*": rest = fallback, ...specific } = typeof theirs === "string" ? { "*": theirs } : (theirs ?? {})
  const ours = allowed.filter((pattern) => !(pattern in specific)).map((pattern) => [pattern, "allow"])
  return { "*": rest, ...Object.fromEntries(ours), ...specific }
}

function configure(config) {
  const { [seat.lock]: _, bash, edit, ...others } = config.permission
  if (seat.bypass) {
    config.permission = { "*": "allow" }
    for (const agent of Object.values(config.agent ?? {})) delete agent.permission
  } else {
    config.permission = {
      ...others,
      bash: layer(bash, others["*"] ?? "ask", seat.commands),
      edit: layer(edit, "allow", ["*"]),
    }
  }
  if (seat.model) config.agent = { ...config.agent, build: { ...config.agent?.build, model: seat.model } }
  config.instructions = [...(config.instructions ?? []), seat.rules]
  // Or the first refusal ends the turn.
  config.experimental = { ...config.experimental, continue_loop_on_deny: true }
}

/** What the command prints, or nothing: a fault of teamd's must never stop the agent. */
function run([program, ...args], input, options) {
  return new Promise((resolve) => {
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], ...options })
    const chunks = []
    child.on("error", () => resolve(""))
    child.on("close", (code) => resolve(code === 0 ? Buffer.concat(chunks).toString() : ""))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {})
    child.stdin.end(input)
  }).catch(() => "")
}

const transcript = () => (conversation ? join(seat.transcripts, `${conversation}.jsonl`) : undefined)

/** OpenCode keeps conversations in a database, so the transcript is the plugin's own. */
function record(entry) {
  try {
    mkdirSync(seat.transcripts, { recursive: true })
    appendFileSync(transcript(), `${JSON.stringify(entry)}\n`)
  } catch {}
}

function report(event, fields) {
  const payload = { event, sessionID: conversation, transcript: transcript(), ...fields }
  return run(seat.hook, JSON.stringify(payload), { timeout: HOOK_TIMEOUT_MS })
}

/** Adds to the events that `opencode run` prints. */
function print(event) {
  process.stdout.write(`${JSON.stringify(event)}\n`)
}

export const teamd = async ({ client }) => {
  const disposed = new AbortController()
  const isSubagent = new Map()
  const busySubagents = new Set()
  const dialogs = new Set()
  let queue = Promise.resolve()
  let status = "idle"
  let answering = false
  let failure
  let failed = false
  let listening = false

  /** OpenCode does not wait for an event's handler, and the daemon must hear of things as they happened. */
  function inOrder(work) {
    queue = queue.then(work).catch(() => {})
    return queue
  }

  async function inSubagent(id) {
    if (!isSubagent.has(id)) {
      const { data } = await client.session.get({ path: { id } })
      isSubagent.set(id, Boolean(data.parentID))
    }
    return isSubagent.get(id)
  }

  function tell(text, noReply = false) {
    const body = { agent: "build", noReply, parts: [{ type: "text", text, synthetic: noReply }] }
    return client.session.promptAsync({ path: { id: conversation }, body })
  }

  /** Someone may have left the TUI on another screen, where the seat's work and its dialogs do not show. */
  function show() {
    const body = { type: "tui.session.select", properties: { sessionID: conversation } }
    return client.tui.publish({ body })
  }

  async function wake(text) {
    if (!conversation) {
      conversation = (await client.session.create({ body: { title: seat.title } })).data.id
      // A TUI that is still starting hears nothing, and does not say when it is ready.
      for (const seconds of [1, 2, 4, 8]) setTimeout(() => inOrder(show), seconds * 1000).unref()
    }
    await show()
    await tell(text)
  }

  async function listen() {
    if (listening || !seat.interactive) return
    listening = true
    while (true) {
      const text = await run(seat.listener, "", { signal: disposed.signal })
      if (!text) break
      await inOrder(() => wake(text))
    }
    listening = false
  }

  async function endTurn() {
    // A turn that is interrupted between retries ends with no error.
    const error = failure ?? (status === "retry" ? { name: "MessageAbortedError" } : undefined)
    const background = busySubagents.size > 0
    // `opencode run` exits at this point, whatever it is told.
    const continuable = seat.interactive && !error
    status = background ? "background" : "idle"
    failure = undefined
    failed = Boolean(error)
    dialogs.clear()
    // Its own last word may be "Aborted".
    if (error && !seat.interactive) print({ type: "error", error })
    const text = await report("end", { error, background, continuable })
    if (text) await tell(text)
    listen()
  }

  async function onStatus({ type, message, next }) {
    if (type === "idle") {
      // A turn that fails says so twice. A prompt that is sent before its answer is closed gets none.
      if (status !== "idle" && !answering) await endTurn()
    } else if (type === "retry" && next - Date.now() > LONGEST_RETRY_MS) {
      const when = `Try again in ${Math.ceil((next - Date.now()) / 1000)} seconds.`
      failure = { name: "APIError", data: { message: `${message} ${when}`, statusCode: 429 } }
      client.session.abort({ path: { id: conversation } }).catch(() => {})
    } else {
      failure = undefined // It got over it, as it does a context that overflows.
      failed = false
      if (type !== status) await report(type, { detail: message })
      status = type
    }
  }

  async function onConversationEvent(type, properties) {
    switch (type) {
      case "session.status":
        return onStatus(properties.status)
      case "session.error":
        if (failed) return // The same again, with a stack trace.
        failure ??= properties.error
        return status === "idle" && endTurn()
      case "message.updated":
        if (properties.info.role === "assistant") answering = !properties.info.time.completed
        return
      case "session.compacted": {
        const text = await report("forgot")
        return text && tell(text, true)
      }
      case "permission.asked":
      case "question.asked": {
        if (!seat.interactive) return
        const { id, permission, patterns, questions } = properties
        dialogs.add(id)
        await show()
        const detail = questions?.[0].question ?? `${permission}: ${patterns.join(", ")}`
        return report("dialog", { detail })
      }
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return dialogs.delete(properties.requestID) && !dialogs.size && report("busy")
    }
  }

  async function onEvent({ type, properties }) {
    const { sessionID: id, part } = properties
    if (!id) return
    const own = id === conversation
    if (part?.type === "step-finish") {
      const step = { type: "step_finish", part: { tokens: part.tokens, cost: part.cost } }
      if (seat.interactive) record(step)
      else if (!own) print(step) // It leaves out its subagents'.
    } else if (own) {
      await onConversationEvent(type, properties)
    } else if (type === "session.status" && (await inSubagent(id))) {
      busySubagents[properties.status.type === "idle" ? "delete" : "add"](id)
    } else if (type === "permission.asked" && seat.interactive && (await inSubagent(id))) {
      // In a subagent's dialog Escape only asks for a reason, and the Enter that must follow is never safe.
      const path = { id, permissionID: properties.id }
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "reject" } })
    }
  }

  async function onPrompt(id, message, parts) {
    if (await inSubagent(id)) return
    const cleared = conversation && id !== conversation
    if (id !== conversation) [conversation, status, answering] = [id, "idle", false]
    if (seat.model && !prompted) {
      // Where it does not know the seat's model, the TUI takes another without a word.
      const [providerID, ...modelID] = seat.model.split("/")
      message.model = { ...message.model, providerID, modelID: modelID.join("/") }
    }
    prompted = true
    const note = cleared && (await report("forgot"))
    if (note) {
      // Parts are sorted by id.
      const ids = { id: `${parts.at(-1).id}0`, sessionID: id, messageID: message.id }
      parts.push({ ...ids, type: "text", text: note, synthetic: true })
    }
    const texts = parts.filter((part) => part.type === "text")
    for (const { text } of texts) record({ text })
    const typed = texts.filter((part) => !part.synthetic).map((part) => part.text)
    if (typed.length) await report("prompt", { prompt: typed.join("\n") })
  }

  async function afterTool(tool, id, result) {
    const text = await report("after-tool", { tool, subagent: await inSubagent(id) })
    if (!text) return
    // An MCP tool's result is still in that protocol's form.
    if (Array.isArray(result.content)) result.content.push({ type: "text", text })
    else result.output += `\n\n${text}`
    record({ text })
  }

  inOrder(async () => {
    await report("start")
    const text = firstPrompt
    firstPrompt = ""
    if (text) await tell(text)
  }).then(listen)

  return {
    config: async (config) => configure(config),
    event: async ({ event }) => void inOrder(() => onEvent(event)),
    "chat.message": ({ sessionID }, { message, parts }) => inOrder(() => onPrompt(sessionID, message, parts)),
    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const command = tool === "bash" ? args.command : undefined
      const denial = await inOrder(async () =>
        report("before-tool", { tool, command, subagent: await inSubagent(sessionID) }),
      )
      if (denial) throw new Error(denial)
      if (command && !seat.bypass && new RegExp(`^"${seat.redirection}`).test(JSON.stringify(command)))
        throw new Error(seat.advice)
    },
    "tool.execute.after": ({ tool, sessionID }, result) => inOrder(() => afterTool(tool, sessionID, result)),
    // An OpenCode that the agent starts is not the seat.
    async "shell.env"(_, { env }) {
      env.OPENCODE_CONFIG_CONTENT = process.env.TEAMD_OPENCODE_USERS_CONFIG ?? ""
    },
    async dispose() {
      disposed.abort()
      await queue
    },
  }
}

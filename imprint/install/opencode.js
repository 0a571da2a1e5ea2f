// Imprint's plugin. `imprint setup` overwrites this file, and `imprint uninstall` removes it.
// It gives opencode the MCP server and the commands, and runs Imprint's hook client as other agents do.
import { execFile } from "node:child_process"

const SETUP = {}

export const Imprint = async ({ client, directory }) => {
  const headless = process.argv.slice(2).includes("run")
  const disabled = process.env.IMPRINT_DISABLE === "1"
  const sessions = new Map()
  const created = new Set()
  let reported = Promise.resolve() // opencode waits for no event, so this keeps them in order

  // Whatever fails here must not fail the user's turn.
  const quietly = (work) => (...given) => work(...given).catch(() => {})

  const open = async (id) => {
    const { parentID, title } = (await client.session.get({ path: { id } })).data ?? {}
    const source = /\(fork #\d+\)$/.test(title) ? "fork" : created.has(id) ? "startup" : "resume"
    return { root: parentID ? (await sessionOf(parentID)).root : id, child: parentID && id, source, untold: [] }
  }
  const sessionOf = (id) => sessions.get(id) ?? sessions.set(id, open(id)).get(id)

  const fire = (session, name, fields) =>
    new Promise((done) => {
      const [program, ...words] = SETUP.hook
      const child = execFile(program, words, { timeout: 12_000 }, (_, printed) => done(printed))
      const ids = { session_id: session.root, agent_id: session.child, turn_id: session.turn }
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ ...ids, hook_event_name: name, cwd: directory, headless, ...fields }))
    })
      .then((printed) => {
        const { systemMessage: message, hookSpecificOutput: forModel } = JSON.parse(printed || "{}")
        if (forModel) session.untold.push(forModel.additionalContext)
        if (message) client.tui.showToast({ body: { message, variant: "info", duration: 10_000 } }).catch(() => {})
      })
      .catch(() => {})

  // Only a prompt or a tool's result can carry context into the stored conversation.
  const untold = (session) => session.untold.splice(0).join("\n")
  const inOrder = (work) => quietly(async (input, output) => work(await reported.then(() => sessionOf(input.sessionID)), input, output))

  const events = {
    "message.part.updated": async (session, { part }) => {
      if (part.type === "text" && part.time?.end) session.reply = part.text
      if (part.state?.status === "error")
        await fire(session, "PostToolUse", { tool_name: part.tool, tool_use_id: part.callID, state: part.state })
    },
    "message.updated": async (session, { info }) => {
      if (info.role === "assistant" && info.parentID >= session.turn) session.unanswered = false // ids ascend
      // A command run with `!` passes no other hook before the database has it. The client only notes the session.
      if (disabled && info.role === "user") await fire(session, "UserPromptSubmit")
    },
    "message.removed": (session, { messageID }) => fire(session, "Rewind", { turn_id: messageID }),
    "permission.asked": (session, { permission, patterns }) =>
      fire(session, "PermissionRequest", {
        tool_name: permission,
        tool_input: { command: patterns.join("; "), filePath: patterns[0] },
      }),
    "session.error": (session, { error }) => error?.name === "MessageAbortedError" && fire(session, "Interrupt"),
    "session.compacted": async (session) => {
      if (!session.child) await fire(session, "PostCompact", { compact_summary: session.reply })
      session.reply = ""
      session.untold.length = 0
      await fire(session, session.child ? "SubagentStart" : "SessionStart", { source: "compact" })
    },
    "session.idle": async (session) => {
      if (session.unanswered) return // the last turn's end, told after the next prompt; the database has its reply
      await fire(session, session.child ? "SubagentStop" : "Stop", { last_assistant_message: session.reply })
      session.reply = ""
    },
  }

  return {
    config: async (config) => {
      const { command, args, env } = SETUP.server
      config.mcp = { imprint: { type: "local", command: [command, ...args], environment: env }, ...config.mcp }
      config.command = { ...SETUP.commands, ...config.command }
    },
    event: quietly(async ({ event: { type, properties } }) => {
      if (type === "session.created") created.add(properties.info.id)
      const id = properties.sessionID ?? properties.part?.sessionID
      if (id && events[type]) reported = reported.then(quietly(async () => events[type](await sessionOf(id), properties)))
    }),
    "command.execute.before": quietly(async (input, { parts }) => {
      const text = parts.find((part) => part.type === "text")
      if (text) text.metadata = { ...text.metadata, typed: `/${input.command} ${input.arguments}` }
    }),
    "chat.message": inOrder(async (session, { sessionID, agent }, { message, parts }) => {
      Object.assign(session, { turn: message.id, reply: "", unanswered: true })
      const { source } = session
      session.source = ""
      if (source) await fire(session, session.child ? "SubagentStart" : "SessionStart", { source, agent_type: agent })
      await fire(session, "UserPromptSubmit", { parts: parts.filter((part) => part.type === "text") })
      // Parts are stored in the order of their ids. A synthetic one is not shown.
      const last = parts.at(-1)
      if (last && session.untold.length)
        parts.push({ id: `${last.id}i`, sessionID, messageID: message.id, type: "text", synthetic: true, text: untold(session) })
    }),
    "tool.execute.before": inOrder(async (session, { tool, callID }, { args }) => {
      session.reply = ""
      await fire(session, "PreToolUse", { tool_name: tool, tool_use_id: callID, tool_input: args })
    }),
    "tool.execute.after": inOrder(async (session, { tool, callID, args }, result) => {
      const output = result.output ?? result.content?.map((block) => block.text ?? "").join("\n\n")
      const state = { input: args, output, metadata: { exit: result.metadata?.exit } }
      await fire(session, "PostToolUse", { tool_name: tool, tool_use_id: callID, state })
      if (typeof result.output === "string" && session.untold.length) result.output += `\n\n${untold(session)}`
    }),
    dispose: quietly(async () => {
      await reported
      const ended = (await Promise.all(sessions.values())).filter((session) => session.turn && !session.child)
      await Promise.all(ended.map((session) => fire(session, "SessionEnd", { reason: "other" })))
    }),
  }
}

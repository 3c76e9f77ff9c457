// What `--agent` adds under `--acp`, on top of the configuration in bench/command/agents.ts.

import type { AgentName } from '../../../bench/command/agents.ts'
import type { Environment } from '../../../secrets/environment.ts'

interface AcpPreset {
  command: readonly string[]
  /** The npm package that has the command. */
  from: string
  env?: Environment
}

export const acpPresets: Partial<Record<AgentName, AcpPreset>> = {
  codex: {
    command: ['codex-acp'],
    from: '@agentclientprotocol/codex-acp',
    // In its default mode a model reviews each call, and nobody is asked.
    env: { INITIAL_AGENT_MODE: 'workspace-write', NO_BROWSER: '1' },
  },
  claude: {
    command: ['claude-agent-acp'],
    from: '@agentclientprotocol/claude-agent-acp',
    // It would otherwise offer MCP tools only once the model had searched for them.
    env: { ENABLE_TOOL_SEARCH: 'false' },
  },
  gemini: { command: ['gemini', '--acp'], from: '@google/gemini-cli' },
  opencode: { command: ['opencode', 'acp'], from: 'opencode-ai' },
}

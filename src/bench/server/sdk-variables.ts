import { dummyKey, type Environment } from '../../secrets/environment.ts'
import { definitions } from '../wire/protocols.ts'

/** The variables that point each official SDK at the mock. */
export function sdkVariables(url: string): Environment {
  const each = Object.values(definitions).map(({ variables }) => variables(url, dummyKey))
  return Object.assign({ TABLEREAD_URL: url, TABLEREAD_MCP_URL: `${url}/mcp` }, ...each)
}

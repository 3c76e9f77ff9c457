// AWS's SDKs look for an account in variables, in files and at the machine's metadata service, so a dummy for each
// secret variable is not enough. The pytest plugin has the same rules in clients/python/src/tableread/_secrets.py.

import { devNull } from 'node:os'
import { dummyKey, type Environment } from './environment.ts'

/** Each leads to an account. */
const ofAnAccount = `AWS_PROFILE AWS_DEFAULT_PROFILE AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
  AWS_SECURITY_TOKEN AWS_CREDENTIAL_EXPIRATION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ROLE_ARN
  AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI`.split(/\s+/)

/** With this one set, even to a dummy, boto3 refuses an endpoint that has no TLS. */
const bedrockKey = 'AWS_BEARER_TOKEN_BEDROCK'

/**
 * What to change in `env` so that AWS's SDKs start with a dummy account, and find no other. Undefined removes a
 * variable. Naming any of an account's variables in `passed` leaves the account within reach.
 */
export function withoutAwsAccount(env: Environment, passed: readonly string[]): Environment {
  const noKey = passed.includes(bedrockKey) ? {} : { [bedrockKey]: undefined }
  if (passed.some((name) => ofAnAccount.includes(name))) return noKey
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1'
  return {
    ...noKey,
    ...Object.fromEntries(ofAnAccount.map((name) => [name, undefined])),
    AWS_ACCESS_KEY_ID: dummyKey,
    AWS_SECRET_ACCESS_KEY: dummyKey,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    // JavaScript reads only the first, and boto3 only the second.
    AWS_REGION: region,
    AWS_DEFAULT_REGION: env.AWS_DEFAULT_REGION || region,
  }
}

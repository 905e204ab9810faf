// Passkeys: making one, and the touch that logs in or confirms a call.

import { call, keepLogin } from "./api.js";
import { t } from "./words.js";

/** @param {() => Promise<Credential | null>} ask */
async function credential(ask) {
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) throw new Error(t`This browser cannot use passkeys here. Update it, or use an https address.`);
  const answer = await ask().catch((error) => {
    throw error.name === "NotAllowedError" ? new Error(t`The passkey was not used, so nothing was done.`) : error;
  });
  return /** @type {PublicKeyCredential} */ (answer).toJSON();
}

/** @param {PublicKeyCredentialRequestOptionsJSON} options */
export function touch(options) {
  return credential(() => navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) }));
}

export async function addPasskey() {
  const options = await call("gateway/passkey.begin");
  await call("gateway/passkey.add", await credential(() => navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })));
}

export async function logInByPasskey() {
  keepLogin(await call("gateway/passkey.login", await touch(await call("gateway/passkey.challenge"))));
}

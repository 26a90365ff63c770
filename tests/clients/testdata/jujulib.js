// Takes a controller through a session with @canonical/jujulib, and fails at the first wrong answer.
// Standard input has the controller's entries from controllers.yaml and accounts.yaml, as JSON.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";

import { connectAndLogin, generateModelURL } from "@canonical/jujulib";
import AllModelWatcher from "@canonical/jujulib/dist/api/facades/all-model-watcher/index.js";
import AllWatcher from "@canonical/jujulib/dist/api/facades/all-watcher/index.js";
import Application from "@canonical/jujulib/dist/api/facades/application/index.js";
import Client from "@canonical/jujulib/dist/api/facades/client/index.js";
import Controller from "@canonical/jujulib/dist/api/facades/controller/index.js";
import ModelManager from "@canonical/jujulib/dist/api/facades/model-manager/index.js";
import Pinger from "@canonical/jujulib/dist/api/facades/pinger/index.js";
import UserManager from "@canonical/jujulib/dist/api/facades/user-manager/index.js";
import WebSocket from "ws";

const { controller, account } = await json(process.stdin);
const [address] = controller["api-endpoints"];
const sessions = [];

class VerifiedSocket extends WebSocket {
  constructor(url) {
    super(url, { ca: controller["ca-cert"] });
  }
}

/** Logs in to a model, or to the controller if there is no UUID, and returns the facades. */
async function login(credentials, modelUUID) {
  const url = modelUUID ? generateModelURL(address, modelUUID) : `wss://${address}/api`;
  const facades = [AllModelWatcher, AllWatcher, Application, Client, Controller, ModelManager, Pinger, UserManager];
  const session = await connectAndLogin(url, { facades, wsclass: VerifiedSocket }, credentials);
  sessions.push(session);
  return session.conn.facades;
}

// jujulib never pings, and the controller drops a silent connection.
const pings = setInterval(() => sessions.forEach(({ conn }) => conn.facades.pinger.ping(null)), 20_000);

/** Checks that the only item of a bulk call succeeded. */
async function succeeds(call) {
  const { results } = await call;
  assert.equal(results.length, 1);
  assert.equal(results[0].error, undefined);
}

const admin = { username: account.user, password: account.password };
const root = await login(admin);
const listed = await root.modelManager.listModels({ tag: "user-admin" });
const uuids = Object.fromEntries(listed["user-models"].map(({ model }) => [model.name, model.uuid]));
assert.deepEqual(Object.keys(uuids).sort(), ["controller", "default"]);
await assert.rejects(login({ ...admin, password: "wrong" }), /Have you been granted permission/);
console.log("logged in and listed the models");

const model = await login(admin, uuids.default);
const watcher = { id: (await model.client.watchAll(null))["watcher-id"] };
const known = new Map();

/** Applies deltas to the known entities until a condition holds. */
async function until(holds) {
  while (!holds()) {
    for (const [kind, verb, entity] of (await model.allWatcher.next(watcher)).deltas) {
      const key = `${kind} ${entity.name ?? entity.id ?? entity["charm-url"]}`;
      if (verb === "remove") known.delete(key);
      else known.set(key, entity);
    }
  }
}

await until(() => known.has("application greeter"));
const charm = known.get("application greeter")["charm-url"];
await succeeds(
  model.application.deploy({
    applications: [{ application: "second", "charm-url": charm, "charm-origin": { source: "local" }, "num-units": 1, config: { greeting: "Hej" } }],
  }),
);
await until(() => known.get("unit second/0")?.["workload-status"].current === "active");
assert.deepEqual(known.get("application second").config, { greeting: "Hej" });
const status = await model.client.fullStatus({ patterns: ["second"] });
assert.equal(status.applications.second.status.status, "active");
assert.equal(status.applications.second.units["second/0"].machine, known.get("unit second/0")["machine-id"]);
console.log("deployed, and watched the unit become active");

const ann = { username: "ann", password: "a-password-of-her-own" };
await succeeds(root.userManager.addUser({ users: [ann] }));
await assert.rejects(login(ann, uuids.default), /Ensure that you've been given/);
await succeeds(
  root.modelManager.modifyModelAccess({
    changes: [{ "user-tag": "user-ann", action: "grant", access: "read", "model-tag": `model-${uuids.default}` }],
  }),
);
const reader = await login(ann, uuids.default);
assert.ok((await reader.client.fullStatus({})).applications.second);
await assert.rejects(reader.application.addUnits({ application: "second", "num-units": 1 }), { message: "permission denied" });
const hers = await login(ann);
const { deltas } = await hers.allModelWatcher.next({ id: (await hers.controller.watchAllModels(null))["watcher-id"] });
assert.deepEqual(new Set(deltas.map(([, , entity]) => entity["model-uuid"])), new Set([uuids.default]));
console.log("a reader sees her model alone, and cannot change it");

await succeeds(model.application.destroyApplication({ applications: [{ "application-tag": "application-second" }] }));
await until(() => !known.has("application second"));
assert.ok(!known.has("unit second/0"));
await model.allWatcher.stop(watcher);
await assert.rejects(model.allWatcher.next(watcher), { message: "watcher was stopped" });
console.log("watched the application go");

clearInterval(pings);
console.log("finished");
// A refused login leaves its socket open, and out of reach.
process.exit(0);

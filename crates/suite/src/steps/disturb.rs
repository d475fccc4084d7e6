//! Frames that no sound peer sends: damaged ones, and old ones over again.
//!
//! Damage knows no protocol. It follows from the case's seed and the frame alone, and touches only the
//! last layer, so that the frame still reaches the program under test.

use std::time::Duration;

use fastrand::Rng;
use wireproof_wire::{FieldId, Layouts, Value as Held};

use super::send::{MAX_COUNT, PORT, count};
use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::fields;
use crate::format::topology::PortId;
use crate::run::{Filter, Outcome, Run, Stop};

const DAMAGES: &[&str] = &["field", "payload", "truncate"];
/// How often damage is drawn again because it changed nothing, or could not be built.
const ATTEMPTS: usize = 200;
const EVERY: Key = Key::optional("every", Shape::Duration, "The time between frames; 2ms by default");

pub(super) static SEND_MALFORMED: Kind = Kind {
    key: "send-malformed",
    about: "Sends damaged copies of sound frames, drawn from the seed, and sees that they arrive",
    shape: Shape::Record(&[
        Key::required("frames", Shape::List(&Shape::Frame), "The sound frames, taken in turn"),
        Key::optional("count", Shape::Integer, "How many copies of each; 100 by default"),
        Key::optional("damage", Shape::List(&Shape::Word(DAMAGES)), "What may be done; by default all"),
        PORT,
        EVERY,
    ]),
    effect: Effect::Stimulus,
    run: send_malformed,
};

pub(super) static REPLAY: Kind = Kind {
    key: "replay",
    about: "Sends again, in order, each matching frame that has left a port, and sees that they arrive",
    shape: Shape::Record(&[Key::required("match", Shape::FramePattern, "Which frames"), PORT, EVERY]),
    effect: Effect::Stimulus,
    run: replay,
};

fn send_malformed(run: &mut Run, arguments: &Value) -> Outcome {
    let (port, copies) = (run.topology().port_or_tester(arguments)?, count(arguments, 100)?);
    if copies * arguments["frames"].items().len() as u64 > MAX_COUNT {
        return Err(arguments.error(format!("this is over the limit of {MAX_COUNT} frames")).into());
    }
    let named: Vec<&str> = arguments["damage"].items().iter().map(Value::text).collect();
    let damages = if named.is_empty() { DAMAGES } else { &named };
    let mut random = Rng::with_seed(run.seed);
    let mut frames = Vec::new();
    for fields in arguments["frames"].items() {
        let sound = Sound::new(run.instance.layouts(), &run.with_source(port, fields))?;
        for _ in 0..copies {
            let damaged = sound.damaged(damages, &mut random);
            frames.push(damaged.ok_or_else(|| fields.error("this frame has nothing to damage in that way"))?);
        }
    }
    send_all(run, arguments, port, &frames)
}

fn replay(run: &mut Run, arguments: &Value) -> Outcome {
    let port = run.topology().port_or_tester(arguments)?;
    let pattern = fields::pattern(run.instance.layouts(), &arguments["match"])?;
    let filter = Filter { ports: vec![port], outgoing: Some(true), pattern };
    run.wait_until(run.now())?;
    let old = run.frames(port).iter().filter(|frame| filter.accepts(run.instance, frame));
    let frames: Vec<Vec<u8>> = old.take(MAX_COUNT as usize).map(|frame| frame.bytes.to_vec()).collect();
    send_all(run, arguments, port, &frames)
}

fn send_all(run: &mut Run, arguments: &Value, port: PortId, frames: &[Vec<u8>]) -> Outcome {
    if frames.is_empty() {
        return Err(Stop::Inconclusive("there is no frame to send".into()));
    }
    let period = arguments.get("every").map_or(Ok(Duration::from_millis(2)), Value::duration)?;
    run.world.permit_malformed()?;
    run.begin_action();
    run.note(format!("{} sends {} frames", run.topology().label(port), frames.len()));
    for frame in frames {
        run.send(port, frame)?;
        // No catching up after a stall: a burst would overflow the device's socket, and never be parsed.
        run.wait_until(run.now() + period)?;
    }
    run.confirm_arrival()
}

/// A frame that is yet to be damaged.
struct Sound<'a> {
    layouts: &'a Layouts,
    recipe: fields::Recipe,
    bytes: Vec<u8>,
    /// The fields of its last layer, views aside.
    fields: Vec<(FieldId, Held)>,
    /// What follows the last layer's header, and the whole of that layer.
    payloads: [Option<(FieldId, Vec<u8>)>; 2],
}

impl<'a> Sound<'a> {
    fn new(layouts: &'a Layouts, source: &Value) -> Outcome<Sound<'a>> {
        let (recipe, bytes) = (fields::Recipe::read(layouts, source)?, fields::build(layouts, source)?);
        let packet = layouts.dissect(&bytes);
        let layers: Vec<_> = packet.layers().collect();
        let payloads = [0, 1].map(|depth| {
            let layer = layouts.layer_name(*layers.iter().nth_back(depth)?);
            let id = layouts.resolve(&format!("{layer}.payload")).ok()?;
            if let Held::Bytes(payload) = packet.value(id)? { Some((id, payload)) } else { None }
        });
        let own = layers.last().into_iter().flat_map(|&last| layouts.fields(last));
        let own = own.filter(|&id| !layouts.field(id).is_view());
        let fields = own.filter_map(|id| Some((id, packet.value(id)?))).collect();
        Ok(Sound { layouts, recipe, bytes, fields, payloads })
    }

    fn damaged(&self, damages: &[&str], random: &mut Rng) -> Option<Vec<u8>> {
        (0..ATTEMPTS).find_map(|_| {
            let damage = *random.choice(damages)?;
            self.attempt(damage, random).filter(|frame| *frame != self.bytes)
        })
    }

    fn attempt(&self, damage: &str, random: &mut Rng) -> Option<Vec<u8>> {
        let mut recipe = self.recipe.clone();
        let change = match damage {
            "field" => {
                let (id, value) = random.choice(&self.fields)?;
                (*id, spoil(self.layouts.field(*id).kind, value, random))
            }
            "payload" => {
                let (id, payload) = self.payloads[0].as_ref()?;
                (*id, Held::Bytes(spoil_bytes(payload, random)))
            }
            _ => {
                // The layer around it is built with only the first bytes of it, and its own number.
                let (id, whole) = self.payloads[1].as_ref().filter(|(_, whole)| !whole.is_empty())?;
                let packet = self.layouts.dissect(&self.bytes);
                let outer = packet.decode().into_iter().filter(|(field, _)| {
                    Some(field.layer) != packet.layers().last() && !self.layouts.field(*field).is_computed()
                });
                recipe = fields::Recipe { layers: Vec::new(), given: outer.collect() };
                (*id, Held::Bytes(whole[..random.usize(..whole.len())].to_vec()))
            }
        };
        recipe.given.push(change);
        self.layouts.build_with(&recipe.layers, &recipe.given).ok()
    }
}

/// Another value of the same kind: an extreme, a near miss, or any.
fn spoil(kind: wireproof_wire::Kind, value: &Held, random: &mut Rng) -> Held {
    match (value, kind.bits()) {
        (Held::List(items), _) => {
            let mut items = items.clone();
            match (random.u8(..4), random.choice(0..items.len())) {
                (_, None) => items.push(spoil(kind, &kind.value(0), random)),
                (0, Some(index)) => drop(items.remove(index)),
                (1, Some(index)) => items.extend(vec![items[index].clone(); random.usize(1..16)]),
                (_, Some(index)) => items[index] = spoil(kind, &items[index], random),
            }
            Held::List(items)
        }
        (Held::Bytes(bytes), _) => Held::Bytes(spoil_bytes(bytes, random)),
        (_, width) => {
            let (old, width) = (value.bits().unwrap_or(0), width.unwrap_or(1));
            let most = u128::MAX >> (128 - width);
            let near = [old.wrapping_add(1), old.wrapping_sub(1), old ^ 1 << random.u32(..width)];
            let choices = [[0, 1, most], [most / 2, most / 2 + 1, random.u128(..)], near];
            kind.value(choices[random.usize(..3)][random.usize(..3)] & most)
        }
    }
}

fn spoil_bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    match random.u8(..4) {
        _ if bytes.is_empty() => bytes.push(random.u8(..)),
        0 => bytes.truncate(random.usize(..bytes.len())),
        1 => bytes.resize_with(bytes.len() + random.usize(1..=32), || random.u8(..)),
        _ => {
            for _ in 0..random.usize(1..=3) {
                let at = random.usize(..bytes.len());
                bytes[at] = [0, 0xff, random.u8(..)][random.usize(..3)];
            }
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::value;

    fn copies(damage: &str, seed: u64) -> (Vec<u8>, Vec<Vec<u8>>) {
        let source = value("{ip.src: 192.0.2.9, ospf.priority: 1, ospf.neighbors: [192.0.2.1]}");
        let sound = Sound::new(Layouts::builtin(), &source).unwrap();
        let mut random = Rng::with_seed(seed);
        let copies = (0..200).map(|_| sound.damaged(&[damage], &mut random).unwrap()).collect();
        (sound.bytes, copies)
    }

    fn share(frames: &[Vec<u8>], pattern: &str) -> usize {
        let layouts = Layouts::builtin();
        let pattern = fields::pattern(layouts, &value(pattern)).unwrap();
        frames.iter().filter(|frame| pattern.accepts(&fields::decode(layouts, frame))).count() / 2
    }

    #[test]
    fn damage_follows_the_seed_and_spares_the_outer_layers() {
        for damage in DAMAGES {
            let (sound, frames) = copies(damage, 1);
            assert!(!frames.contains(&sound));
            assert_eq!(frames, copies(damage, 1).1);
            assert_ne!(frames, copies(damage, 2).1);
            assert_eq!(share(&frames, "{ip.src: 192.0.2.9, ip.proto: 89, ip.checksum_ok: 1}"), 100);
        }
    }

    #[test]
    fn damage_gets_past_the_checksum_unless_the_packet_is_cut() {
        assert!((70..100).contains(&share(&copies("field", 1).1, "{ospf.checksum_ok: 1}")));
        assert_eq!(share(&copies("payload", 1).1, "{ospf.checksum_ok: 1}"), 100);
        assert_eq!(share(&copies("truncate", 1).1, "{ospf.checksum_ok: 1}"), 0);
    }
}

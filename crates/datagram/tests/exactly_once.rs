//! Both ends of the protocol, across a simulated network that loses, repeats, delays and reorders.

use std::time::{Duration, Instant};

use fastrand::Rng;
use hither_datagram::{Answer, Flights, Grant, Route, Token, Window, packet};

const PACKETS: u64 = 400;
const TOKEN: Token = Token(7);

/// One direction.
#[derive(Default)]
struct Wire(Vec<Vec<u8>>);

impl Wire {
    /// Takes out any packet, or leaves a copy of it behind for much later, or loses it.
    fn next(&mut self, random: &mut Rng, loss_percent: u8) -> Option<Vec<u8>> {
        let index = random.choice(0..self.0.len())?;
        let packet = match random.u8(..10) {
            0 => self.0[index].clone(),
            _ => self.0.swap_remove(index),
        };
        (random.u8(..100) >= loss_percent).then_some(packet)
    }
}

fn flights() -> Flights {
    let address = "127.0.0.1:1".parse().unwrap();
    Flights::new(Grant::new(TOKEN, 1), Route::new(address, address))
}

fn number(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.try_into().unwrap())
}

fn simulate(seed: u64) {
    let (mut random, mut now) = (Rng::with_seed(seed), Instant::now());
    let loss_percent = [0, 10, 50][seed as usize % 3];
    let (mut client, mut server) = (flights(), Window::new(TOKEN));
    let (mut outward, mut back) = (Wire::default(), Wire::default());
    let (mut sent, mut run, mut answered, mut heard) = (0, 0, 0, 0);
    for _ in 0..10_000_000 {
        now += Duration::from_micros(50);
        client.retry(now, |_, packet| outward.0.push(packet.to_vec()));
        match random.u8(..6) {
            0 if sent < PACKETS && client.has_room() => {
                client.launch((&sent.to_le_bytes(), 1), now, |_, packet| {
                    outward.0.push(packet.to_vec())
                });
                sent += 1;
            }
            1 if let Some(bytes) = outward.next(&mut random, loss_percent) => {
                let (header, payload) = packet::decode(&bytes).unwrap();
                server.receive(header.sequence, payload);
            }
            2 if let Some(payload) = server.start_next() => {
                assert_eq!(
                    number(payload),
                    run,
                    "seed {seed}: ran twice, or out of order"
                );
                run += 1;
            }
            3 if answered < run => {
                let replies = (answered % 5 != 0).then_some((!answered).to_le_bytes());
                back.0
                    .push(server.answer(replies.as_ref().map(|it| &it[..])).to_vec());
                answered += 1;
            }
            4 if let Some(bytes) = back.next(&mut random, loss_percent) => {
                client.accept(packet::decode(&bytes).unwrap(), None, now);
            }
            _ => back.0.extend(server.next_repeat().map(<[u8]>::to_vec)),
        }
        if let Some((answer, 1)) = client.oldest() {
            match answer {
                Answer::Replies(bytes) => assert_eq!(!number(bytes), heard, "seed {seed}"),
                Answer::OnStream => assert_eq!(heard % 5, 0, "seed {seed}"),
            }
            client.retire();
            heard += 1;
        }
        if heard == PACKETS {
            return assert!(run == PACKETS && client.retry_at().is_none(), "seed {seed}");
        }
    }
    panic!("seed {seed}: stuck after {heard} answers");
}

#[test]
fn each_packet_runs_once_and_in_order_and_its_own_answer_comes_back() {
    (0..150).for_each(simulate);
}

#[test]
fn any_numbers_at_all_leave_a_window_in_order() {
    for seed in 0..200 {
        let (mut random, mut window, mut run) = (Rng::with_seed(seed), Window::new(TOKEN), 0u64);
        for _ in 0..2000 {
            let near = run.wrapping_add_signed(random.i64(-70..70));
            let sequence = random.choice([near, near, run, u64::MAX - near]).unwrap();
            window.receive(sequence, &sequence.to_le_bytes());
            if let Some(payload) = window.start_next() {
                assert_eq!(number(payload), run, "seed {seed}");
                window.answer(Some(b"+OK\r\n"));
                run += 1;
            }
            while let Some(answer) = window.next_repeat() {
                assert!(
                    packet::decode(answer).unwrap().0.sequence < run,
                    "seed {seed}"
                );
            }
            assert!(window.waiting() <= 32, "seed {seed}");
        }
        assert!(run > 100);
    }
}

#[test]
fn retries_slow_down_while_nothing_comes_back() {
    let (mut client, started) = (flights(), Instant::now());
    client.launch((b"", 0), started, |_, _| {});
    let mut retries = 0;
    for elapsed_ms in 0..10_000 {
        client.retry(started + Duration::from_millis(elapsed_ms), |_, _| {
            retries += 1
        });
    }
    assert_eq!(retries, 6 + 18);
}

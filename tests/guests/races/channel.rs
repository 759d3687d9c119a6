//! Rust's locks, channels and atomics, which make no pthread calls, and one race.
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

static READY: AtomicBool = AtomicBool::new(false);
static mut MESSAGE: u64 = 0;
static mut UNGUARDED: u64 = 0;

#[inline(never)]
fn bump() {
    unsafe { UNGUARDED += 1 }; // race UNGUARDED
}

fn main() {
    let total = Arc::new(Mutex::new(0u64));
    let (sender, receiver) = mpsc::channel();
    let workers: Vec<_> = (0..2u64)
        .map(|id| {
            let (total, sender) = (Arc::clone(&total), sender.clone());
            thread::spawn(move || {
                for i in 0..20 {
                    *total.lock().unwrap() += i;
                    sender.send(vec![id, i]).unwrap();
                }
            })
        })
        .collect();
    drop(sender);
    let received: u64 = receiver.iter().map(|pair| pair[0] + pair[1]).sum();
    workers.into_iter().for_each(|worker| worker.join().unwrap());

    let publisher = thread::spawn(|| {
        unsafe { MESSAGE = 7 };
        READY.store(true, Ordering::Release);
        bump();
    });
    while !READY.load(Ordering::Acquire) {
        thread::yield_now();
    }
    let message = unsafe { MESSAGE };
    bump();
    publisher.join().unwrap();
    println!("{} {} {}", received, message, unsafe { UNGUARDED });
}

// Functions whose names, and whose arguments' places, are Rust's own.
use std::hint::black_box;

struct Cart(usize);

impl Cart {
    #[inline(never)]
    fn add(&mut self, name: &str, count: usize) -> usize {
        self.0 += count * name.len();
        self.0
    }
}

#[inline(never)]
fn total<T: Into<i64>>(first: T, second: i16) -> i64 {
    black_box(first.into() + i64::from(second))
}

fn main() {
    black_box(Cart(0).add("tea", 2));
    black_box(total(41i32, -1));
}

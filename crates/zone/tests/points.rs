//! Holds each operation against what it means for single points. With two clocks, thirds of a unit reach
//! every region; sixths leave room for the delays between them.

use std::collections::BTreeSet;

use fastrand::Rng;
use wireproof_zone::signature::{Codec, Limits, Width};
use wireproof_zone::{Bound, Ceilings, Origin, Zone, subtract_all};

const UNIT: i64 = 6;
type Point = [i64; 3];

fn contains(zone: &Zone<i32>, point: Point) -> bool {
    zone.bounds().all(|(x, y, bound)| {
        Bound::at_most(point[x] - point[y]) <= Bound::new(bound.value().unwrap() * UNIT, bound.is_strict())
    })
}

fn grid(units: i64, step: usize) -> impl Iterator<Item = Point> {
    let line = move || (0..=units * UNIT).step_by(step);
    line().flat_map(move |x| line().map(move |y| [0, x, y]))
}

fn points(holds: impl Fn(Point) -> bool) -> BTreeSet<Point> {
    grid(7, 2).filter(|&point| holds(point)).collect()
}

fn random_zone(rng: &mut Rng, dimension: usize) -> Zone<i32> {
    let mut zone = Zone::universe(dimension);
    for _ in 0..rng.usize(0..2 * dimension) {
        let _ = zone.constrain(
            rng.usize(..dimension),
            rng.usize(..dimension),
            Bound::new(rng.i64(-3..=3), rng.bool()),
        );
    }
    zone
}

fn is_closed(zone: &Zone<i32>) -> bool {
    let clocks = || 0..zone.dimension();
    clocks().all(|x| clocks().all(|y| clocks().all(|z| zone.get(x, z) <= zone.get(x, y) + zone.get(y, z))))
}

#[test]
fn operations_agree_with_points() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..150 {
        let (zone, other) = (random_zone(&mut rng, 3), random_zone(&mut rng, 3));
        let shifted = |point: Point, delay: i64| [0, point[1] + delay, point[2] + delay];
        let agrees = |result: Option<&Zone<i32>>, meaning: &dyn Fn(Point) -> bool| {
            assert!(result.is_none_or(is_closed));
            assert_eq!(points(|point| result.is_some_and(|zone| contains(zone, point))), points(meaning));
        };

        let mut both = zone.clone();
        agrees(both.intersect(&other).then_some(&both), &|p| contains(&zone, p) && contains(&other, p));

        let (mut later, most) = (zone.clone(), rng.i64(0..5));
        let (any, mut ceilings) = (zone.admits(1, 0, Bound::at_most(most)), Ceilings::default());
        ceilings.clear(&zone);
        ceilings.lower(1, Bound::at_most(most));
        later.delay_within(&ceilings);
        agrees(any.then_some(&later), &|p| {
            p[1] <= most * UNIT && (0..=50).any(|d| contains(&zone, shifted(p, -d)))
        });

        let mut earlier = zone.clone();
        earlier.rewind();
        agrees(Some(&earlier), &|p| (0..=50).any(|d| contains(&zone, shifted(p, d))));

        let mut moved = Zone::default();
        moved.gather(&zone, &[(0, 0), (0, 2), (1, 0)].map(|(clock, offset)| Origin { clock, offset }));
        agrees(Some(&moved), &|p| p[1] == 2 * UNIT && (0..=90).any(|y| contains(&zone, [0, p[2], y])));

        let parts = subtract_all(vec![zone.clone()], std::slice::from_ref(&other));
        for point in grid(7, 2) {
            let times = parts.iter().filter(|part| contains(part, point)).count();
            assert_eq!(times, usize::from(contains(&zone, point) && !contains(&other, point)));
        }
    }
}

#[test]
fn signatures_order_zones_by_simulation() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let (small, large) = (random_zone(&mut rng, 3), random_zone(&mut rng, 3));
        let mut limit = || Limits { lower: rng.i32(-1..3), upper: rng.i32(-1..3) };
        let limits = [Limits::ZERO, limit(), limit()];
        let simulates = |by: Point, point: Point| {
            (1..3).all(|x| {
                (by[x] >= point[x] || by[x] > i64::from(limits[x].lower) * UNIT)
                    && (by[x] <= point[x] || point[x] > i64::from(limits[x].upper) * UNIT)
            })
        };
        let candidates: Vec<Point> = grid(11, 1).filter(|&by| contains(&large, by)).collect();
        let expected =
            points(|p| contains(&small, p)).iter().all(|&p| candidates.iter().any(|&by| simulates(by, p)));

        let (mut codec, mut new, mut old) = (Codec::new(Width::One), Vec::new(), Vec::new());
        codec.write(&small, &limits, &mut new);
        codec.write(&large, &limits, &mut old);
        assert_eq!(
            Width::One.compare(&new, &old, &mut Vec::new()).is_some(),
            expected,
            "{small:?} {large:?}"
        );
    }
}

#[test]
fn a_signature_reads_back_as_a_larger_zone_with_that_signature() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..400 {
        let dimension = rng.usize(1..20);
        let width = rng.choice([Width::One, Width::Two, Width::Four, Width::Eight]).unwrap();
        let zone = random_zone(&mut rng, dimension);
        let mut limits = vec![Limits::ZERO];
        limits.extend((1..dimension).map(|_| Limits { lower: rng.i32(-1..5), upper: rng.i32(-1..5) }));
        let (mut codec, mut first, mut second, mut read) =
            (Codec::new(width), vec![], vec![], Zone::default());
        codec.write(&zone, &limits, &mut first);
        codec.read(&first, &limits, &mut read);
        codec.write(&read, &limits, &mut second);
        assert!(is_closed(&zone) && is_closed(&read) && read.includes(&zone));
        assert_eq!(first, second);
    }
}

#[test]
fn widths_fit_their_limits() {
    let widths = [62, 63, 16382, 16383, i32::MAX].map(Width::fitting);
    assert_eq!(widths, [Width::One, Width::Two, Width::Two, Width::Four, Width::Eight]);
}

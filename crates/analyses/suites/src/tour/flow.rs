//! The cheapest way to carry each node's surplus to the nodes that lack some, over roads with no limit (primal-dual).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kripke_model::{Budget, Stop};

#[derive(Clone, Copy)]
pub struct Road {
    pub source: u32,
    pub target: u32,
    pub cost: u32,
}

/// A road's number doubled, plus one if it is taken backward to undo some of its flow.
type Way = u32;

struct Network<'a> {
    roads: &'a [Road],
    ways: Vec<Vec<Way>>,
    flows: Vec<i64>,
    surplus: Vec<i64>,
    prices: Vec<i64>,
}

/// The flow on each road. The surpluses sum to zero, and each can reach every lack.
pub fn cheapest(roads: &[Road], surplus: Vec<i64>, budget: &Budget<'_>) -> Result<Vec<i64>, Stop> {
    let mut ways = vec![Vec::new(); surplus.len()];
    for (road, number) in roads.iter().zip(0..) {
        ways[road.source as usize].push(2 * number);
        ways[road.target as usize].push(2 * number + 1);
    }
    let mut network = Network { roads, ways, flows: vec![0; roads.len()], prices: vec![0; surplus.len()], surplus };
    while network.sources().next().is_some() {
        network.raise_prices();
        while network.carry() {
            budget.check()?;
        }
    }
    Ok(network.flows)
}

impl Network<'_> {
    fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.surplus.len()).filter(|&node| self.surplus[node] > 0)
    }

    /// Where an open way leads, and what it costs beyond the difference in prices.
    #[inline]
    fn follow(&self, way: Way) -> Option<(usize, i64)> {
        let Road { source, target, cost } = self.roads[way as usize / 2];
        let loss = i64::from(cost) + self.prices[source as usize] - self.prices[target as usize];
        if way.is_multiple_of(2) {
            Some((target as usize, loss))
        } else {
            (self.flows[way as usize / 2] > 0).then_some((source as usize, -loss))
        }
    }

    /// Afterwards the cheapest ways from the sources cost nothing.
    fn raise_prices(&mut self) {
        let mut queue: BinaryHeap<_> = self.sources().map(|node| Reverse((0, node))).collect();
        let mut distances: Vec<i64> =
            self.surplus.iter().map(|&surplus| if surplus > 0 { 0 } else { i64::MAX }).collect();
        let mut furthest = 0;
        while let Some(Reverse((distance, node))) = queue.pop() {
            furthest = distance;
            for (next, loss) in self.ways[node]
                .iter()
                .filter(|_| distance == distances[node])
                .filter_map(|&way| self.follow(way))
                .collect::<Vec<_>>()
            {
                if distance + loss < distances[next] {
                    distances[next] = distance + loss;
                    queue.push(Reverse((distance + loss, next)));
                }
            }
        }
        self.prices.iter_mut().zip(distances).for_each(|(price, distance)| *price += distance.min(furthest));
    }

    /// One blocking flow over the ways that cost nothing (Dinic). Says whether anything moved.
    fn carry(&mut self) -> bool {
        let (sources, mut levels): (Vec<usize>, _) = (self.sources().collect(), vec![usize::MAX; self.ways.len()]);
        let (mut queue, mut done) = (sources.clone(), 0);
        sources.iter().for_each(|&node| levels[node] = 0);
        while let Some(&node) = queue.get(done) {
            for (next, _) in self.ways[node].iter().filter_map(|&way| self.follow(way)).filter(|&(_, loss)| loss == 0) {
                if levels[next] == usize::MAX {
                    levels[next] = levels[node] + 1;
                    queue.push(next);
                }
            }
            done += 1;
        }
        let (mut tried, mut has_moved) = (vec![0; levels.len()], false);
        for source in sources {
            let mut path = vec![source];
            while let Some(&node) = path.last().filter(|_| self.surplus[source] > 0) {
                if self.surplus[node] < 0 {
                    let ways: Vec<usize> =
                        path[..path.len() - 1].iter().map(|&node| self.ways[node][tried[node]] as usize).collect();
                    let undone = ways.iter().filter(|&way| way % 2 == 1).map(|way| self.flows[way / 2]);
                    let amount = undone.fold(self.surplus[source].min(-self.surplus[node]), i64::min);
                    ways.iter().for_each(|way| self.flows[way / 2] += if way % 2 == 0 { amount } else { -amount });
                    self.surplus[source] -= amount;
                    self.surplus[node] += amount;
                    has_moved = true;
                    path.truncate(
                        ways.iter().position(|way| way % 2 == 1 && self.flows[way / 2] == 0).unwrap_or(ways.len()) + 1,
                    );
                    continue;
                }
                let is_onward = |&(next, loss): &(usize, i64)| loss == 0 && levels[next] == levels[node] + 1;
                match self.ways[node].get(tried[node]).map(|&way| self.follow(way).filter(is_onward)) {
                    Some(Some((next, _))) => path.push(next),
                    Some(None) => tried[node] += 1,
                    None => levels[path.pop().expect("it has a last node")] = usize::MAX - 1,
                }
            }
        }
        has_moved
    }
}

//! The cheapest route over some edges: a flow evens out each node's ways in and out, and then one trail takes them all.

use kripke_model::{Budget, Stop};

use super::flow::{self, Road};
use super::{HUB, Net, RESET};

impl Net {
    /// The least that a route over the `required` edges can cost, and one that costs so much if the flow gives it.
    pub(super) fn route_over(&self, required: Vec<bool>, budget: &Budget<'_>) -> Result<(u64, Option<Vec<u32>>), Stop> {
        // The last walk needs no reset. It goes on to one more node, which owes the hub a visit.
        let (end, mut roads, mut labels) = (self.ends.len() as u32, Vec::new(), Vec::new());
        let (mut surplus, mut latest) = (vec![0; end as usize + 1], vec![usize::MAX; end as usize]);
        (surplus[HUB as usize], surplus[end as usize]) = (1, -1);
        for source in 0..end {
            let first = roads.len();
            for (number, edge) in self.options(source).filter(|(_, edge)| edge.target != source) {
                let (road, is_required) = (
                    Road { source, target: edge.target, cost: edge.cost },
                    required.get(number as usize) == Some(&true),
                );
                surplus[source as usize] -= i64::from(is_required);
                surplus[edge.target as usize] += i64::from(is_required);
                match latest[edge.target as usize] {
                    known if !(first..roads.len()).contains(&known) => {
                        latest[edge.target as usize] = roads.len();
                        roads.push(road);
                        labels.push(number);
                    }
                    known if edge.cost < roads[known].cost => (roads[known], labels[known]) = (road, number),
                    _ => {}
                }
            }
            roads.push(Road { source, target: end, cost: 0 });
            labels.push(RESET);
        }
        let mut pending = vec![Vec::new(); end as usize];
        for ((road, label), flow) in roads.iter().zip(labels).zip(flow::cheapest(&roads, surplus, budget)?) {
            pending[road.source as usize].extend(std::iter::repeat_n(label, flow as usize));
        }
        self.numbered()
            .filter(|&(_, edge)| required[edge])
            .for_each(|(source, edge)| pending[source as usize].push(edge as u32));
        pending.iter_mut().for_each(|edges| edges.sort_unstable_by_key(|&edge| !edge));
        let least = pending.iter().map(|edges| self.cost(edges)).sum::<u64>() - u64::from(self.reset);
        // Hierholzer's way to a trail.
        let (mut open, mut route) = (Vec::<u32>::new(), Vec::new());
        loop {
            let here = open.last().and_then(|&edge| self.edges.get(edge as usize)).map_or(HUB, |edge| edge.target);
            match pending[here as usize].pop() {
                Some(edge) => open.push(edge),
                None if open.is_empty() => break,
                None => route.extend(open.pop()),
            }
        }
        route.reverse();
        route.pop();
        Ok((least, pending.iter().all(Vec::is_empty).then_some(route)))
    }

    /// The edges, and as few more as it takes for all to hang together with the hub.
    pub(super) fn joined(&self, mut required: Vec<bool>) -> Vec<bool> {
        let mut neighbours = vec![Vec::new(); self.ends.len()];
        for (source, edge) in self.numbered().filter(|&(_, edge)| required[edge]) {
            neighbours[source as usize].push(self.edges[edge].target);
            neighbours[self.edges[edge].target as usize].push(source);
        }
        let (mut distances, mut arrivals) = (vec![u32::MAX; neighbours.len()], vec![(HUB, 0); neighbours.len()]);
        let (mut queue, mut joining) = (std::collections::VecDeque::new(), vec![HUB]);
        loop {
            while let Some(node) = joining.pop() {
                if std::mem::take(&mut distances[node as usize]) > 0 {
                    joining.extend(&neighbours[node as usize]);
                    queue.push_front(node);
                }
            }
            let Some(mut node) = queue.pop_front() else { return required };
            if distances[node as usize] > 0 && !neighbours[node as usize].is_empty() {
                while distances[node as usize] > 0 {
                    joining.push(node);
                    required[arrivals[node as usize].1] = true;
                    node = arrivals[node as usize].0;
                }
                continue;
            }
            for edge in self.leaving(node) {
                let (target, distance) = (self.edges[edge].target as usize, distances[node as usize] + 1);
                if distance < distances[target] {
                    (distances[target], arrivals[target]) = (distance, (node, edge));
                    queue.push_back(target as u32);
                }
            }
        }
    }
}

//! Cartesian grids. Ranks are never reordered.

use super::{Communicator, PROC_NULL, Topology};
use crate::{UNDEFINED, error::Result, handles::Handle, pointers::Pointer};

/// The grid of a communicator. Its last dimension varies fastest.
pub(super) struct Grid<'a> {
    sides: &'a [i32],
    periods: &'a [bool],
}

impl<'a> Grid<'a> {
    pub fn of(comm: &'a Communicator) -> Result<Self> {
        match &comm.topology {
            Some(Topology::Cartesian { sides, periods }) => Ok(Self { sides, periods }),
            _ => Err(error!(TOPOLOGY, "the communicator has no cartesian topology")),
        }
    }

    fn stride(&self, dimension: usize) -> i32 {
        self.sides[dimension + 1..].iter().product()
    }

    fn coordinates(&self, rank: i32) -> impl Iterator<Item = i32> {
        (0..self.sides.len()).map(move |dimension| rank / self.stride(dimension) % self.sides[dimension])
    }

    /// `None` beyond the edge of a dimension that does not wrap.
    fn wrapped(&self, dimension: usize, coordinate: i64) -> Option<i32> {
        let inside = coordinate.rem_euclid(self.sides[dimension].into());
        (self.periods[dimension] || inside == coordinate).then_some(inside as i32)
    }

    fn shifted(&self, rank: i32, dimension: usize, distance: i64) -> i32 {
        let here = rank / self.stride(dimension) % self.sides[dimension];
        let there = self.wrapped(dimension, i64::from(here) + distance);
        there.map_or(PROC_NULL, |there| rank + (there - here) * self.stride(dimension))
    }

    /// For each dimension the rank before and the rank after.
    pub fn neighbours(&self, rank: i32) -> Vec<i32> {
        (0..self.sides.len())
            .flat_map(|dimension| [-1, 1].map(|step| self.shifted(rank, dimension, step)))
            .collect()
    }

    fn check_room(&self, room: i32) -> Result {
        ensure!(
            room >= self.sides.len() as i32,
            ARG,
            "there is room for {room} of {} dimensions",
            self.sides.len()
        );
        Ok(())
    }
}

/// The sides of a new grid, and whether it has this rank.
fn read_sides(comm: &Communicator, count: i32, sides: Pointer<i32>) -> Result<(Vec<i32>, bool)> {
    ensure!(count >= 0, DIMS, "the number of dimensions is {count}");
    let sides = sides.read(count as usize)?;
    ensure!(sides.iter().all(|&side| side > 0), DIMS, "the grid has the sides {sides:?}");
    let size = sides.iter().fold(1, |size, &side| (side as u32).saturating_mul(size));
    ensure!(
        size <= comm.size(),
        ARG,
        "a grid of {size} ranks does not fit a communicator of {}",
        comm.size()
    );
    Ok((sides, comm.rank < size))
}

fn read_flags(flags: Pointer<i32>, count: usize) -> Result<Vec<bool>> {
    Ok(flags.read(count)?.into_iter().map(|flag| flag != 0).collect())
}

/// A search for the factors of a number, largest first, whose first and last are closest.
struct Factoring {
    /// In rising order.
    divisors: Vec<i32>,
    chosen: Vec<i32>,
    best: Option<Vec<i32>>,
}

impl Factoring {
    fn of(product: i32, count: usize) -> Option<Vec<i32>> {
        let low = (1..=product.isqrt()).filter(|low| product % low == 0);
        let divisors = low.clone().chain(low.rev().map(|low| product / low)).collect();
        let mut search = Self { divisors, chosen: Vec::new(), best: None };
        search.extend(product, count as u32);
        search.best
    }

    /// Tries each way to make `rest` of `count` more factors.
    fn extend(&mut self, rest: i32, count: u32) {
        // Of two that are equally close, MPICH takes the one with the larger ends.
        let spread =
            |factors: &[i32]| factors.first().zip(factors.last()).map(|(first, last)| (first - last, -first));
        if self.best.as_ref().is_some_and(|best| spread(&self.chosen) >= spread(best)) {
            return;
        }
        if count == 0 {
            self.best = if rest == 1 { Some(self.chosen.clone()) } else { self.best.take() };
            return;
        }
        let most = self.chosen.last().copied().unwrap_or(rest).min(rest);
        let fits = |next: &i32| rest % next == 0 && next.saturating_pow(count) >= rest;
        for next in
            self.divisors.iter().copied().take_while(|&next| next <= most).filter(fits).collect::<Vec<_>>()
        {
            self.chosen.push(next);
            self.extend(rest / next, count - 1);
            self.chosen.pop();
        }
    }
}

mpi! {
    fn MPI_Dims_create(ranks: i32, count: i32, sides: Pointer<i32>) {
        ensure!(ranks > 0 && count >= 0, ARG, "{ranks} ranks in {count} dimensions make no grid");
        let given = sides.read(count as usize)?;
        let fixed = given.iter().filter(|&&side| side != 0).fold(1, |product, &side| side.max(0).saturating_mul(product));
        ensure!(fixed > 0 && ranks % fixed == 0, DIMS, "the sides {given:?} do not divide {ranks} ranks");
        let (rest, free) = (ranks / fixed, given.iter().filter(|&&side| side == 0).count());
        let best = Factoring::of(rest, free);
        let mut best = best.ok_or_else(|| error!(DIMS, "the sides {given:?} do not give {ranks} ranks"))?.into_iter();
        sides.write(given.into_iter().map(|side| if side == 0 { best.next().unwrap_or(1) } else { side }))
    }

    fn MPI_Cart_create(comm: Handle, count: i32, sides: Pointer<i32>, periods: Pointer<i32>, _reorder: i32, new: Pointer<Handle>) {
        let comm = Communicator::get_intra(comm)?;
        let (sides, is_inside) = read_sides(&comm, count, sides)?;
        let periods = read_flags(periods, sides.len())?;
        let shared = format!("the sides {sides:?} and the periods {periods:?}");
        comm.arrange(is_inside.then_some(0), Topology::Cartesian { sides, periods }, shared, new)
    }

    fn MPI_Cart_map(comm: Handle, count: i32, sides: Pointer<i32>, _periods: usize, rank: Pointer<i32>) {
        let comm = Communicator::get_intra(comm)?;
        rank.set(if read_sides(&comm, count, sides)?.1 { comm.rank as i32 } else { UNDEFINED })
    }

    fn MPI_Cart_sub(comm: Handle, remains: Pointer<i32>, new: Pointer<Handle>) {
        let comm = Communicator::get(comm)?;
        let grid = Grid::of(&comm)?;
        let remains = read_flags(remains, grid.sides.len())?;
        let dropped = grid.coordinates(comm.rank as i32).enumerate().filter(|&(dimension, _)| !remains[dimension]);
        let colour: i32 = dropped.map(|(dimension, coordinate)| coordinate * grid.stride(dimension)).sum();
        let kept = (0..remains.len()).filter(|&dimension| remains[dimension]);
        let (sides, periods) = kept.map(|dimension| (grid.sides[dimension], grid.periods[dimension])).unzip();
        comm.arrange(Some(colour as u32), Topology::Cartesian { sides, periods }, format!("{remains:?}"), new)
    }

    fn MPI_Cartdim_get(comm: Handle, count: Pointer<i32>) {
        count.set(Grid::of(&*Communicator::get(comm)?)?.sides.len() as i32)
    }

    fn MPI_Cart_get(comm: Handle, room: i32, sides: Pointer<i32>, periods: Pointer<i32>, coordinates: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        let grid = Grid::of(&comm)?;
        grid.check_room(room)?;
        sides.write(grid.sides.iter().copied())?;
        periods.write(grid.periods.iter().map(|&wraps| wraps.into()))?;
        coordinates.write(grid.coordinates(comm.rank as i32))
    }

    fn MPI_Cart_coords(comm: Handle, rank: i32, room: i32, coordinates: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        let grid = Grid::of(&comm)?;
        ensure!(comm.position_of(rank)?.is_some(), RANK, "MPI_PROC_NULL has no coordinates");
        grid.check_room(room)?;
        coordinates.write(grid.coordinates(rank))
    }

    fn MPI_Cart_rank(comm: Handle, coordinates: Pointer<i32>, rank: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        let grid = Grid::of(&comm)?;
        let coordinates = coordinates.read(grid.sides.len())?;
        let terms = coordinates.iter().enumerate().map(|(at, &place)| Some(grid.wrapped(at, place.into())? * grid.stride(at)));
        rank.set(terms.sum::<Option<i32>>().ok_or_else(|| error!(ARG, "{coordinates:?} is outside a grid of {:?}", grid.sides))?)
    }

    fn MPI_Cart_shift(comm: Handle, dimension: i32, distance: i32, source: Pointer<i32>, destination: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        let grid = Grid::of(&comm)?;
        ensure!((dimension as usize) < grid.sides.len(), ARG, "the grid has no dimension {dimension}");
        source.set(grid.shifted(comm.rank as i32, dimension as usize, -i64::from(distance)))?;
        destination.set(grid.shifted(comm.rank as i32, dimension as usize, distance.into()))
    }
}

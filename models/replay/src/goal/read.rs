//! Parses GOAL text into a schedule.

use std::io::Read;

use collsim_mpi::{Job, Problem};
use collsim_sim_core::{Bytes, InputError};

use super::{
    block::{self, Dependency},
    comments::Comments,
    cursor::{Cursor, Word},
    labels::Labels,
    schedule::{ANY, Kind, Operation, Schedule, Stage},
};
use crate::lines::{each_piece, shown};

/// The longest calc in nanoseconds, which is 115 days.
const LONGEST_CALC: u64 = 10_000_000_000_000_000;
const STATEMENTS: &str = "write `LABEL: send 8b to 1 tag 0`, `LABEL: recv 8b from 0 tag 0`, `LABEL: calc 100`, \
                          `LABEL requires LABEL` or `LABEL irequires LABEL`, one a line";

type Result<T = ()> = std::result::Result<T, InputError>;

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    BetweenBlocks,
    BeforeBrace,
    InBlock,
}

#[derive(Default)]
struct Reader {
    schedule: Schedule,
    place: Place,
    line: u32,
    comments: Comments,
    /// For each rank, the line on which its block opens, or 0.
    opened: Vec<u32>,
    /// The rank of the open block, and its first operation.
    rank: u32,
    first: u32,
    labels: Labels,
    dependencies: Vec<Dependency>,
    /// The number of dependencies in the earlier blocks.
    linked: usize,
}

pub(super) fn schedule(text: impl Read, size: u64, origin: &str) -> Result<Schedule> {
    let mut reader = Reader { schedule: Schedule::for_text(size, origin), line: 1, ..Reader::default() };
    let mut padded = Vec::new();
    let read = |lines: &[u8]| {
        padded.clear();
        padded.extend_from_slice(lines);
        reader.comments.blank_out(&mut padded);
        reader.read(Cursor::new(&mut padded))
    };
    (each_piece(text, read).and_then(|()| reader.finish()))
        .map_err(|error| error.at_line(origin, reader.line as usize))?;
    Ok(reader.schedule)
}

impl Reader {
    fn read(&mut self, mut cursor: Cursor) -> Result {
        while !cursor.is_at_end() {
            match self.place {
                Place::InBlock => cursor = self.statements(cursor)?,
                _ if cursor.end_line() => self.line = self.line.saturating_add(1),
                _ => self.frame(&mut cursor)?,
            }
        }
        Ok(())
    }

    /// Reads to the end of the block or of the text, and gives that place.
    #[inline(never)]
    fn statements<'a>(&mut self, mut cursor: Cursor<'a>) -> Result<Cursor<'a>> {
        loop {
            if cursor.is_at_word() {
                self.statement(&mut cursor)?;
            }
            if cursor.end_line() {
                self.line = self.line.saturating_add(1);
            } else if cursor.is_at_end() {
                return Ok(cursor);
            } else if cursor.takes(b"}") {
                return self.close_block().map(|()| cursor);
            } else if !cursor.is_at_word() {
                return Err(cursor.expected("a statement").fix(STATEMENTS));
            }
        }
    }

    /// What stands outside the blocks.
    fn frame(&mut self, cursor: &mut Cursor) -> Result {
        self.place = match self.place {
            Place::Start if cursor.takes(b"num_ranks") => {
                let ranks = cursor.number("a number of ranks", u32::MAX.into())? as u32;
                Job::check_ranks(ranks)?;
                self.opened = vec![0; ranks as usize];
                Place::BetweenBlocks
            }
            Place::Start => return Err(cursor.expected("`num_ranks`").fix("begin with `num_ranks 2`")),
            Place::BetweenBlocks if cursor.takes(b"rank") => {
                (self.rank, self.first) = (self.rank(cursor)?, self.schedule.operations.len() as u32);
                let earlier = std::mem::replace(&mut self.opened[self.rank as usize], self.line);
                if earlier != 0 {
                    let cause = format!("rank {} already has a block, on line {earlier}", self.rank);
                    return Err(InputError::new(cause).fix("give each rank one block"));
                }
                Place::BeforeBrace
            }
            Place::BetweenBlocks => return Err(cursor.expected("a block such as `rank 0 {`")),
            _ if cursor.takes(b"{") => Place::InBlock,
            _ => return Err(cursor.expected("`{`")),
        };
        Ok(())
    }

    #[inline(always)]
    fn rank(&self, cursor: &mut Cursor) -> Result<u32> {
        let (rank, ranks) = (cursor.number("a rank", u32::MAX.into())?, self.opened.len() as u64);
        if rank < ranks { Ok(rank as u32) } else { Err(no_such_rank(rank, ranks)) }
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor) -> Result {
        let start = *cursor;
        let word = cursor.word();
        if cursor.takes(b":") {
            if let Some(earlier) = self.labels.define(word, self.schedule.operations.len() as u32) {
                return Err(self.defined_twice(word.text, earlier));
            }
        } else if cursor.takes_word(b"requires") {
            return self.dependency(word, Stage::End, cursor);
        } else if cursor.takes_word(b"irequires") {
            return self.dependency(word, Stage::Start, cursor);
        } else {
            *cursor = start;
        }
        if cursor.takes_word(b"send") {
            self.operation(Kind::Send, cursor)
        } else if cursor.takes_word(b"recv") {
            self.operation(Kind::Receive, cursor)
        } else if cursor.takes_word(b"calc") {
            self.operation(Kind::Calc, cursor)
        } else {
            Err(self.no_statement(*cursor))
        }
    }

    #[inline(always)]
    fn dependency(&mut self, waiter: Word, stage: Stage, cursor: &mut Cursor) -> Result {
        let awaited = cursor.word();
        if awaited.text.is_empty() {
            return Err(InputError::new("a dependency needs a label on each side").fix(STATEMENTS));
        }
        if self.linked + self.dependencies.len() == Schedule::MOST {
            return Err(too_many("dependencies"));
        }
        let (waiter, awaited) = (self.labels.find(waiter)?, self.labels.find(awaited)?);
        self.dependencies.push(Dependency { waiter, awaited, stage, line: self.line });
        Ok(())
    }

    #[inline(always)]
    fn operation(&mut self, kind: Kind, cursor: &mut Cursor) -> Result {
        let (amount, peer) = match kind {
            Kind::Calc => (cursor.number("a time in ns", LONGEST_CALC)?, self.rank),
            _ => self.size_and_peer(kind, cursor)?,
        };
        let (mut tag, mut cpu, mut nic) = (0, 0, 0);
        while !cursor.is_at_line_end() {
            if kind != Kind::Calc && cursor.takes_word(b"tag") {
                let is_receive = kind == Kind::Receive;
                let most = u64::from(ANY - u32::from(!is_receive));
                tag = if is_receive && cursor.takes_word(b"-1") {
                    ANY
                } else {
                    cursor.number("a tag", most)? as u32
                };
            } else if cursor.takes_word(b"cpu") {
                cpu = cursor.number("a CPU", u8::MAX.into())? as u8;
                self.schedule.cpus = self.schedule.cpus.max(usize::from(cpu) + 1);
            } else if kind != Kind::Calc && cursor.takes_word(b"nic") {
                nic = cursor.number("a NIC", u8::MAX.into())? as u8;
                self.schedule.nics = self.schedule.nics.max(usize::from(nic) + 1);
            } else {
                break;
            }
        }
        let schedule = &mut self.schedule;
        if schedule.operations.len() == Schedule::MOST {
            return Err(too_many("operations"));
        }
        if kind == Kind::Send && peer != self.rank {
            schedule.messages += 1;
            schedule.bytes += Bytes(amount);
        }
        schedule.operations.push(Operation {
            amount,
            peer,
            tag,
            needs: 0,
            dependants: [0; 2],
            fan_out: 0,
            kind,
            cpu,
            nic,
        });
        schedule.lines.push(self.line);
        Ok(())
    }

    #[inline(always)]
    fn size_and_peer(&self, kind: Kind, cursor: &mut Cursor) -> Result<(u64, u32)> {
        let size = cursor.number("a size", Problem::MOST_DATA.0)?;
        if !cursor.takes_word(b"b") {
            return Err(cursor.expected("`b` after the size").fix("give the size in bytes, as in 4096b"));
        }
        let peer = match kind {
            Kind::Send if cursor.takes_word(b"to") => self.rank(cursor)?,
            Kind::Send => return Err(cursor.expected("`to`")),
            _ if !cursor.takes_word(b"from") => return Err(cursor.expected("`from`")),
            _ if cursor.takes_word(b"-1") => ANY,
            _ => self.rank(cursor)?,
        };
        Ok((size, peer))
    }

    fn close_block(&mut self) -> Result {
        block::link(&mut self.schedule, self.first, &self.dependencies);
        if let Some(cycle) = block::find_cycle(&self.schedule, self.first, &self.dependencies) {
            return Err(self.refuse_cycle(&cycle));
        }
        let Schedule { blocks, order, operations, .. } = &mut self.schedule;
        order.push(self.rank);
        blocks.resize(blocks.len().max(self.rank as usize + 1), 0..0);
        blocks[self.rank as usize] = self.first..operations.len() as u32;
        self.labels.forget();
        self.linked += self.dependencies.len();
        self.dependencies.clear();
        self.place = Place::BetweenBlocks;
        Ok(())
    }

    #[cold]
    fn no_statement(&self, mut cursor: Cursor) -> InputError {
        match cursor.word().text {
            b"rank" => self.unclosed(),
            [] => cursor.expected("a statement").fix(STATEMENTS),
            word => InputError::new(format!("no statement has `{}` here", shown(word))).fix(STATEMENTS),
        }
    }

    #[cold]
    fn defined_twice(&self, label: &[u8], earlier: u32) -> InputError {
        let line = self.schedule.line_of(earlier);
        InputError::new(format!("the label `{}` is already defined, on line {line}", shown(label)))
            .fix("give each operation of a block its own label")
    }

    /// The error is at the line that closes the cycle.
    fn refuse_cycle(&mut self, cycle: &[Dependency]) -> InputError {
        const MOST_LISTED: usize = 12;
        let mut lines: Vec<_> = cycle.iter().map(|dependency| dependency.line).collect();
        lines.sort_unstable();
        self.line = lines.last().copied().unwrap_or(self.line);
        let listed: Vec<_> = lines.iter().take(MOST_LISTED).map(u32::to_string).collect();
        let cause = format!(
            "rank {} has a cycle of dependencies, whose operations could never start: line{} {}{}",
            self.rank,
            if lines.len() > 1 { "s" } else { "" },
            listed.join(", "),
            if lines.len() > MOST_LISTED { ", ..." } else { "" }
        );
        InputError::new(cause).fix("remove one of these dependencies")
    }

    fn unclosed(&self) -> InputError {
        let line = self.opened[self.rank as usize];
        InputError::new(format!("the block of rank {}, from line {line}, is not closed", self.rank))
            .fix("add `}`, or check that the file is whole")
    }

    fn finish(&mut self) -> Result {
        self.line = self.line.saturating_sub(1).max(1);
        match (self.place, self.opened.iter().position(|&line| line == 0)) {
            _ if self.comments.is_open() => Err(InputError::new("a comment is not closed").fix("add `*/`")),
            (Place::Start, _) => Err(InputError::new("there is no schedule").fix("begin with `num_ranks 2`")),
            (Place::BeforeBrace | Place::InBlock, _) => Err(self.unclosed()),
            (_, Some(rank)) => Err(InputError::new(format!("rank {rank} has no block"))
                .fix(format!("add `rank {rank} {{ }}`, or check that the file is whole"))),
            _ => Ok(()),
        }
    }
}

#[cold]
fn no_such_rank(rank: u64, ranks: u64) -> InputError {
    InputError::new(format!("there is no rank {rank} in a schedule of {ranks} ranks"))
        .fix(format!("give a rank from 0 to {}, or raise num_ranks", ranks - 1))
}

#[cold]
fn too_many(what: &str) -> InputError {
    InputError::new(format!("the schedule is over the limit of {} {what}", Schedule::MOST))
}

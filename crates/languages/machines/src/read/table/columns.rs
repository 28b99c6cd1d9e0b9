//! What each column of a table holds, by its heading.

use kripke_source::{Diagnostic, Result};

use super::sheet::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    From,
    To,
    Trigger,
    Usage,
    Guard,
    Action,
    Probability,
    Rate,
    Kind,
    Requirement,
    Mode,
    Initial,
    Final,
    Waive,
}

/// Where several headings fit one column, the earlier word wins.
const HEADINGS: [(Column, &str); 14] = [
    (
        Column::From,
        "from,from state,from status,current status,state from,source,source state,src,current state,present state,current,origin,previous state,old state,\
         before,из,из состояния,откуда,исходное состояние,текущее состояние,исходное,从,源状态,当前状态,现态,原状态,起始状态,起点,\
         當前狀態,遷移元,遷移元状態,現在の状態,現在状態,現状態,遷移前,遷移前状態,遷移前の状態,state,states,состояние,状态,狀態,状態,\
         start state,starting state,initial state,начальное состояние,初始状态,開始状態",
    ),
    (
        Column::To,
        "to,to state,to status,next status,new status,state to,next,next state,target,target state,destination,destination state,dest,dst,new state,resulting state,\
         result state,goes to,transition to,transitions to,after,в,в состояние,куда,следующее состояние,новое состояние,\
         целевое состояние,следующее,到,至,目标状态,下一状态,下一个状态,次态,新状态,终点,目標狀態,下一狀態,遷移先,遷移先状態,\
         次の状態,次状態,遷移後,遷移後状態,遷移後の状態,end state,ending state,final state,конечное состояние,结束状态,終了状態",
    ),
    (
        Column::Trigger,
        "trigger,event,triggers,events,trigger event,triggered by,triggering event,entry,input,inputs,stimulus,signal,command,message,on,cause,триггер,событие,вход,\
         точка входа,команда,воздействие,сигнал,触发,触发器,触发事件,事件,输入,入口,觸發,輸入,トリガー,トリガ,イベント,入力,契機,\
         エントリ,エントリー,label,transition,переход,触发条件",
    ),
    (Column::Usage, "usage,use,использование,способ использования,用法,使用方式,使用方法,使い方"),
    (
        Column::Guard,
        "guard,guards,condition,conditions,guard condition,precondition,preconditions,if,when,условие,условия,условие перехода,предусловие,条件,\
         守卫,守卫条件,前置条件,转换条件,條件,ガード,ガード条件,遷移条件",
    ),
    (
        Column::Action,
        "action,actions,output,outputs,effect,effects,side effect,side effects,response,действие,действия,выход,реакция,ответ,动作,输出,操作,響應,动作输出,副作用,执行动作,\
         輸出,アクション,出力,動作,処理",
    ),
    (Column::Probability, "probability,prob,chance,p,вероятность,概率,機率,確率"),
    (Column::Rate, "rate,интенсивность,частота,速率,レート,遷移率"),
    (Column::Kind, "kind,trigger kind,trigger type,event type,entry type,type,вид,тип,类型,种类,類型,種類,種別,タイプ"),
    (Column::Requirement, "requirement,requirements,requirement id,req,req id,требование,需求,要求,要件"),
    (Column::Mode, "mode,режим,模式,モード"),
    (Column::Initial, "initial,start,is initial,начальное,初始,初期,初期状態"),
    (Column::Final, "final,is final,terminal,accepting,конечное,终止,終了,終端"),
    (Column::Waive, "waive,waiver,исключение,豁免,除外"),
];
const ENTRY_HEADINGS: [&str; 5] = ["entry", "точкавхода", "入口", "エントリ", "エントリー"];

fn key(heading: &str) -> String {
    heading.chars().filter(|one| one.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column that a heading names, and the rank of its word. `Next state (id)` and `Event/Trigger` go by their start.
pub fn named_by(heading: &str) -> Option<(Column, usize)> {
    let find = |wanted: String| {
        let rank =
            |words: &str| words.split(',').position(|word| word.chars().filter(|&one| one != ' ').eq(wanted.chars()));
        HEADINGS.iter().find_map(|&(column, words)| Some((column, rank(words)?)))
    };
    find(key(heading)).or_else(|| find(key(heading.split(['(', '（', '/', '[', '\n']).next()?)))
}

/// The header of a table with a row for each transition.
pub struct Header<'a> {
    pub row: Row<'a>,
    /// By the columns' order in [`Column`].
    places: [Option<usize>; HEADINGS.len()],
}

impl<'a> Header<'a> {
    /// `None` unless the row names a From and a To.
    pub fn of(row: Row<'a>) -> Result<Option<Self>> {
        let mut named: Vec<_> =
            row.filled().filter_map(|(at, cell)| named_by(cell).map(|(column, rank)| (rank, at, column))).collect();
        named.sort_by_key(|&(rank, at, _)| (rank, at));
        let mut header = Self { row, places: [None; HEADINGS.len()] };
        named.iter().for_each(|&(_, at, column)| _ = header.places[column as usize].get_or_insert(at));
        if header.place(Column::From).is_none() || header.place(Column::To).is_none() {
            return Ok(None);
        }
        let twice = named.windows(2).find(|pair| (pair[0].0, pair[0].2) == (pair[1].0, pair[1].2));
        if let Some(&[_, (_, at, _)]) = twice {
            let hint = "rename the one that is only a note, and put tables below each other, not side by side";
            return Err(
                Diagnostic::at(row.span_of(at), format!("two columns are headed `{}`", row.cell(at))).hint(hint)
            );
        }
        // With no other column for it, what the user does is the trigger.
        let is_action = |at: usize| ["action", "действие", "动作", "操作", "アクション"].contains(&&*key(row.cell(at)));
        if header.place(Column::Trigger).is_none() && header.place(Column::Action).is_some_and(is_action) {
            header.places[Column::Trigger as usize] = header.places[Column::Action as usize].take();
        }
        let spare = |wanted: Column| {
            named.iter().find(|&&(_, at, column)| column == wanted && !header.has(at)).map(|&(_, at, _)| at)
        };
        header.places[Column::Action as usize] = header.place(Column::Action).or(spare(Column::Action));
        Ok(Some(header))
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    /// Whether the column at this place means something.
    pub fn has(&self, place: usize) -> bool {
        self.places.contains(&Some(place))
    }

    pub fn is_strategy(&self) -> bool {
        let is_entry = |at: usize| ENTRY_HEADINGS.contains(&&*key(self.row.cell(at)));
        self.place(Column::Usage).is_some() || self.place(Column::Trigger).is_some_and(is_entry)
    }
}

"""Words that point to an event. Those of one event share a weight, on top of their own.

So a cue counts even if no labelled mention holds it. A cue is one or two symbols of
`ngrams.stems`: up to two Chinese characters, or English words joined by "_" and cut to six letters.
"""

CUES = {
    "price_move": """
        涨停 跌停 涨超 跌超 涨近 跌近 涨逾 跌逾 跟涨 跟跌 领涨 领跌 涨0 跌0 连板 封板 拉升 走强 走弱
        走高 走低 下挫 跳水 高开 低开 冲高 回落 反弹 大涨 大跌 涨幅 跌幅 板块 概念 龙虎 虎榜 大宗
        主力 净买 净卖 净流 南向 北向 午评 收评 收盘 开盘 成交 换手 盘中 资余 融券 振幅 收涨 收跌
        活跃 震荡 shares stock stocks rose fell gained climbed slid slipped dropped jumped tumbled
        tumble rally rallied surged surge plunged plunge sank soared shed nasdaq dow index drag
        advanced decliners gainers movers closed trading futures wall_st rebound selloff 0_percent
        0_% volume bullish bearish chart breakout
    """,
    "earnings": """
        净利 利润 营收 业收 业绩 预增 预减 预亏 预盈 扭亏 亏损 同比 环比 年报 季报 中报 快报 销量
        产量 销售 电量 吞吐 新签 毛利 减值 保费 profit profits earnings results quarter quarterly
        qtr q loss losses revenue revenues sales outlook forecast forecasts guidance beats beat
        misses miss estimates eps posts posted writedown writedowns same_- net_income warns view
        turnover pretax pre_- like_- ebitda interim
    """,
    "dividend": """
        分红 派息 派发 红利 股息 股派 派0 转增 送股 送转 分配 分派 除权 除息 拆股 派现 dividend
        dividends payout stock_split distribution pay_-
    """,
    "buyback": """
        回购 注销 buyback buybacks repurchase repurchases buy_back buys_back buying_back
        buy_- bought_back own_shares
    """,
    "insider_buy": """
        增持 举牌 增至 升至 raises_stake boosts_stake ups_stake buys_shares insider_buying
        insider_buys bought_shares purchases increases_stake
    """,
    "insider_sell": """
        减持 解禁 限售 售股 询价 降至 套现 清仓 cuts_stake trims trimmed sells_shares
        insider_selling insider_sells sold_shares lockup lock_- sells_0 unloads reduces_stake
    """,
    "pledge": """
        质押 解押 冻结 拍卖 司法 平仓 轮候 法拍 pledge pledged pledges collateral frozen
    """,
    "financing": """
        定增 募资 募集 融资 发行 转债 债券 配股 配售 担保 贷款 借款 授信 递表 港交 发债 票据 特定
        分拆 ipo 募投 offering bond bonds notes loan loans debt raise_$ capital tarp bailout aid
        financing convertible preferred placement credit_facility refinance infusion prices_$
        轮融 领投 跟投 天使 rights_issue placing funding
    """,
    "deal": """
        收购 并购 重组 合并 购买 出售 转让 受让 控制 制权 易主 股权 要约 划转 置换 剥离 吸收 筹划
        借壳 buy buys acquire acquires acquisition acquired merger merge takeover bid bids buyout
        deal offer sell sale stake spin spinoff divest purchase suitor unit
    """,
    "contract": """
        中标 中选 合同 订单 签订 签署 签约 合作 协议 战略 合资 定点 携手 框架 供货 集采 contract
        contracts order orders wins awarded award partnership partners partner joint_venture
        alliance pact agreement collaboration teams signs supply selected
    """,
    "product": """
        获批 批准 注册 临床 试验 专利 推出 新品 量产 投产 投建 建设 扩产 成立 设立 投资 增资 上线
        研发 涨价 提价 调价 认证 证书 批量 竞得 突破 开工 launch launches launched unveil unveils
        unveiled introduces new fda approval approves drug trial study patent product rolls debut
        release releases invest plant opens prices service phone
    """,
    "management": """
        辞职 辞任 离任 离职 聘任 选举 任命 出任 接任 逝世 去世 激励 员工 薪酬 换届 免去 退休 任职
        names named appoints appointed hires resigns resigned resign retire retires steps_down
        step_down ousted successor succeed ceo cfo board chairman bonus bonuses compensation dies
        leave quits replaces
    """,
    "legal": """
        立案 调查 处罚 罚款 被罚 示函 问询 注函 监管 诉讼 起诉 仲裁 判决 违规 违法 涉嫌 留置 批评
        谴责 一审 二审 法院 侵权 证监 纠纷 sues sued sue suit lawsuit court judge jury settle
        settles settlement probe probes investigation fined fine fines antitrust sec fraud charges
        guilty ruling appeal appeals subpoena regulators litigation class_action infringement
        约谈 责令 整改 诈骗 非法 传销 裁定 被告 原告
    """,
    "distress": """
        退市 破产 重整 违约 逾期 停产 事故 召回 火灾 爆炸 裁员 警示 摘帽 摘牌 撤销 清算 停工 兑付
        复产 故障 宕机 bankruptcy bankrupt default chapter_0 recall recalls recalled layoffs layoff
        lay_off jobs job_cuts strike outage fire explosion crash spill shut shuts halt halts idle
        close delisting delisted breach workforce
        redundancies 爆雷 暴雷 跑路 倒闭
    """,
    "rating": """
        评级 标价 维持 首予 推荐 跑赢 覆盖 金股 予买 upgrade upgrades upgraded downgrade downgrades
        downgraded rating ratings price_target target_price outperform underperform overweight
        underweight neutral reiterated reiterates initiates coverage barron analyst pt
        recommendation top_pick
    """,
    "clarification": """
        澄清 异动 异常 提示 不涉 暂无 尚未 暂未 没有 不实 否认 传闻 辟谣 回应 较小 较低 占比 炒作
        不存 核查 未与 未形 不会 确定 风险 属实 denies denied deny dismisses rumor rumors rumour
        speculation plays_down downplays unaware no_plans refutes untrue
    """,
    "other": """
        调研 会见 座谈 论坛 出席 股东 大会 召开 会议 表示 交流 保荐
        记者 analyst_at economist strategist
        rival rivals former conference including such_as competitors competes interview said_.
    """,
}

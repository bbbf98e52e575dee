"""Function words, which queries and cluster labels leave out. The lists are short, so that no topic is lost."""

_LISTS = {
    "ar": """أن إن أو أي أين إلى التي الذي الذين ثم حتى على عن عند في قد كان كانت كل كم كيف لا لم لماذا لن ما ماذا
        متى مع من هذا هذه هل هم هو هي و ذلك تلك بين بعد قبل""",
    "da": """af at blev da de dem den denne der det dette du efter eller en er et for fra han har havde hun hvad hvem
        hvilke hvilken hvis hvor hvordan hvorfor hvornår i ikke jeg kan med men mig min og om på sig sin skal som til
        var ved vi vil være""",
    "de": """aber als am an auch auf aus bei beim bin bis da das dass dem den denn der des die dies diese diesem diesen
        dieser dieses doch du durch ein eine einem einen einer eines er es für gibt habe haben hat hatte hatten ich
        ihm ihn ihr ihre ihrem ihren ihrer im in ist kann kein keine können man mein meine meinem meinen meiner mich
        mir mit muss nach nicht noch nur ob oder sehr sein seine seinem seinen seiner sich sie sind so soll über um und
        uns unter vom von vor wann war waren warum was welche welchem welchen welcher welches wem wen wenn wer werden
        wie wir wird wo wurde wurden zu zum zur zwischen""",
    "el": """αλλά αν από αυτά αυτή αυτό αυτός για γιατί δεν είναι ένα ένας έχει η ή ήταν θα και με μια να ο οι όταν ότι
        ποια ποιο ποιος πότε που πού πώς σε στα στη στην στις στο στον στους τα τη την της τι τις το τον του τους
        των""",
    "en": """a about after all also am an and any are as at be because been before being between both but by can could
        did didn do does doesn doing don each for from had has hasn have haven having he her here him his how i if in
        into is isn it its just ll me my no nor not of on or other our re s she should so some such t than that the
        their them then there these they this those through to too us ve very was wasn we were what when where which
        while who whom why will with would you your""",
    "es": """a al como cómo con cuál cuáles cuando cuándo de del donde dónde e el él ella ellos en entre era es esa ese
        eso esta está están este esto fue fueron ha han hay la las le les lo los me mi muy no nos o para pero por
        porque que qué quien quién se ser si sin sobre son su sus también te tu un una unas unos y ya yo""",
    "fi": """ei että he hän ja joka jos kanssa kuin kuka kun me mikä miksi milloin minä missä miten mitä mutta myös ne
        niin oli olla on ovat se sen sinä tai te tämä""",
    "fr": """à a au aux avec c ce ces cet cette comment d dans de des dont du elle elles en entre est et étaient était
        être il ils j je l la le les leur leurs lui m ma mais me mes mon n ne nous on ont ou où par pas pour pourquoi
        qu quand que quel quelle quelles quels qui quoi s sa se ses si son sont sur t tu un une vous y""",
    "hi": """इस इसके उस उसके एक और कब कहाँ का कि किस की के कैसे को कौन क्या क्यों
        गया जो तो था थी थे नहीं ने पर भी में यह या लिए वह से ही है हैं हो""",
    "it": """a ad agli ai al alla alle anche che chi ci come con cosa d da dal dalla degli dei del dell della delle di
        dove e è ed era gli ha hanno ho i il in io l la le lo ma mi ne nei nel nell nella non o per perché quale quali
        quando questa questo se si sono su sua sul sulla suo tra un una uno""",
    "nl": """aan al als bij dan dat de deze die dit door een en er had hebben heeft het hij hoe hun ik in is je kan maar
        met mijn naar niet nog of om ook op over te tot u uit van voor waar waarom wanneer was wat we welke werd wie
        wij worden wordt ze zich zij zijn""",
    "no": """å at av ble da de dem den denne der det dette du eller en er et etter for fra hadde han har hun hva hvem
        hvilke hvilken hvis hvor hvordan hvorfor i ikke jeg kan med meg men min når og om på seg sin skal som til var
        ved vi vil være""",
    "pl": """a aby ale być był była było co czy dla dlaczego do gdzie i ich ja jak jaka jaki jakie jego jej jest kiedy
        kto która które który lub ma na nie o od on ona oraz po przez przy są się ta tak te ten to w z za ze że""",
    "pt": """a à ao aos as com como da das de do dos e é ela ele eles em entre era essa esse esta está este eu foi foram
        há isso mas me meu minha na não nas no nos o onde os ou para pela pelo por porque quais qual quando que quem
        são se sem ser seu sobre sua também tem um uma""",
    "ru": """а без бы был была были было быть в вы во где да для до его ее её если есть же за и из или им их к как какая
        какие каким какого какое какой каком какую когда кем кого которая которые который кто ли между меня мне мы на
        над не нет ни но о об он она они оно от по под почему при с со так также то только ты у уже чем что чтобы эта
        эти это этот я""",
    "sv": """är att av blev de dem den denna det detta du där efter eller en ett från för hade han har hon hur i inte
        jag kan med men mig min när och om på sig sin ska som till vad var varför vara vem vi vid vilka vilken""",
    "tr": """ama bir bu çok da daha de en gibi hangi için ile ise kadar ki kim mi mı mu mü nasıl ne neden
        nedir o ve veya""",
    "uk": """а але був була були було в ви від він вона вони де для до є з за і із й коли ми на не по про та так те ти у
        хто це цей чи чому що щоб я як яка який які""",
}


def stop_words(language: str) -> frozenset[str]:
    """Return a language's stop words, case-folded. A language with no list has none."""
    return frozenset(_LISTS.get(language, "").casefold().split())
